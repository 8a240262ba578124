"""Placeholder items, from which a result without rows takes its column names."""

from collections.abc import Mapping, Sequence
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel


def fill_lists[Model: BaseModel](model: Model, values: Mapping[str, Any]) -> Model:
    """Copy `model` with a placeholder for each list of models and each nested model with one.

    `values` sets the placeholders' fields by name, at any depth.
    """
    return model.model_copy(
        update={
            name: create_placeholder(annotation, values)
            for name, field in type(model).model_fields.items()
            for annotation in _list_union_members(field.annotation)
            if _has_model_list(annotation)
        }
    )


def create_placeholder(annotation: Any, values: Mapping[str, Any]) -> Any:
    """Build an unvalidated value of the type `annotation`, with required fields only."""
    if _is_model_list(annotation):
        return [create_placeholder(get_args(annotation)[0], values)]
    if _is_model(annotation):
        fields = {
            name: values[name] if name in values else create_placeholder(field.annotation, values)
            for name, field in annotation.model_fields.items()
            if name in values or field.is_required()
        }
        return annotation.model_construct(**fields)
    base = get_origin(annotation) or annotation
    return base() if base in (str, int, float, list, dict) else None


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _is_model_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, Sequence) and _is_model(get_args(annotation)[0])


def _has_model_list(annotation: Any) -> bool:
    if _is_model(annotation):
        return any(_has_model_list(field.annotation) for field in annotation.model_fields.values())
    return _is_model_list(annotation)


def _list_union_members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) is Union else (annotation,)
