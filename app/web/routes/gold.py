"""Gold standards: their judgements, files, history and agreement."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from starlette.responses import Response

from app.annotation import disputes
from app.corpora.catalog import list_corpora
from app.gold import import_export, imports, judgements, standards
from app.gold.lists import list_candidate_lists
from app.gold.schemes import SCHEMES
from app.web.request_context import (
    SPREADSHEET_RESPONSES,
    PathId,
    RequestContextDependency,
    build_table_response,
    to_table_file,
)

api, pages = APIRouter(tags=["judgements"]), APIRouter()

VerdictQuery = Annotated[import_export.VerdictQuery, Query()]
HistoryQuery = Annotated[judgements.JudgementHistoryQuery, Query()]
AgreementQuery = Annotated[disputes.AgreementQuery, Query()]


class GoldUpload(import_export.GoldImportOptions):
    file: UploadFile


@api.get("/gold", operation_id="list_gold")
def list_gold(request_context: RequestContextDependency) -> standards.GoldList:
    return standards.list_gold(request_context.app_context, request_context.user)


@api.post("/gold", operation_id="create_gold", status_code=201)
def create_gold(
    request_context: RequestContextDependency, new: standards.NewGold
) -> standards.GoldInfo:
    return standards.create_gold(request_context.app_context, request_context.user, new)


@api.get("/gold/{gold}", operation_id="describe_gold")
def describe_gold(request_context: RequestContextDependency, gold: str) -> standards.GoldInfo:
    return standards.find_gold(request_context.app_context, request_context.user, gold)


@api.patch("/gold/{gold}", operation_id="change_gold")
def change_gold(
    request_context: RequestContextDependency, gold: str, changes: standards.GoldChanges
) -> standards.GoldInfo:
    return standards.update_gold(request_context.app_context, request_context.user, gold, changes)


@api.delete("/gold/{gold}", operation_id="delete_gold", status_code=204)
def delete_gold(request_context: RequestContextDependency, gold: str) -> None:
    standards.delete_gold(request_context.app_context, request_context.user, gold)


@api.post("/gold/{gold}/imports", operation_id="import_judgements", status_code=201)
def import_judgements(
    request_context: RequestContextDependency,
    gold: str,
    form: Annotated[GoldUpload, Form(media_type="multipart/form-data")],
) -> imports.GoldImportReport:
    """Add the pairs of a CSV, TSV, xlsx or UCS file."""
    return imports.import_judgements(
        request_context.app_context, request_context.user, gold, to_table_file(form.file), form
    )


@api.get("/gold/{gold}/imports", operation_id="list_imports")
def list_imports(
    request_context: RequestContextDependency, gold: str
) -> list[imports.GoldImportInfo]:
    return imports.list_imports(request_context.app_context, request_context.user, gold)


@api.post("/gold/{gold}/imports/{import_id}/undo", operation_id="undo_import")
def undo_import(
    request_context: RequestContextDependency, gold: str, import_id: PathId
) -> imports.GoldImportInfo:
    """Undo every judgement that the import added."""
    return imports.undo_import(request_context.app_context, request_context.user, gold, import_id)


@api.get(
    "/gold/{gold}/verdicts",
    operation_id="list_verdicts",
    response_model=import_export.VerdictPage,
    responses=SPREADSHEET_RESPONSES,
)
def list_verdicts(
    request_context: RequestContextDependency, gold: str, query: VerdictQuery
) -> Response:
    """The pairs whose class is agreed or settled. As a spreadsheet, this is the export."""
    return build_table_response(
        import_export.list_verdicts(request_context.app_context, request_context.user, gold, query),
        query,
        gold,
    )


@api.get(
    "/gold/{gold}/judgements",
    operation_id="list_judgements",
    response_model=judgements.JudgementHistory,
    responses=SPREADSHEET_RESPONSES,
)
def list_judgements(
    request_context: RequestContextDependency, gold: str, query: HistoryQuery
) -> Response:
    """Every judgement, skip, settlement, withdrawal and undo, newest first."""
    return build_table_response(
        judgements.list_judgements(request_context.app_context, request_context.user, gold, query),
        query,
        f"{gold}-history",
    )


@api.post("/gold/{gold}/judgements", operation_id="judge", status_code=201)
def judge_pair(
    request_context: RequestContextDependency, gold: str, new: judgements.NewJudgement
) -> judgements.JudgementInfo:
    return judgements.judge_pair(request_context.app_context, request_context.user, gold, new)


@api.post("/gold/{gold}/settlements", operation_id="settle", status_code=201)
def record_settlement(
    request_context: RequestContextDependency, gold: str, new: judgements.NewJudgement
) -> judgements.JudgementInfo:
    """Decide a pair, whatever its annotators say."""
    return judgements.judge_pair(
        request_context.app_context, request_context.user, gold, new, settle=True
    )


@api.post("/judgements/{judgement}/undo", operation_id="undo_judgement", status_code=201)
def undo_judgement(
    request_context: RequestContextDependency, judgement: PathId
) -> judgements.JudgementInfo:
    return judgements.undo_judgement(request_context.app_context, request_context.user, judgement)


@api.get(
    "/gold/{gold}/agreement",
    operation_id="measure_agreement",
    response_model=disputes.AgreementReport,
    responses=SPREADSHEET_RESPONSES,
)
def measure_agreement(
    request_context: RequestContextDependency, gold: str, query: AgreementQuery
) -> Response:
    return build_table_response(
        disputes.measure_agreement(request_context.app_context, request_context.user, gold, query),
        query,
        f"{gold}-agreement",
    )


@pages.get("/gold")
def render_gold_list_page(request_context: RequestContextDependency) -> Response:
    return request_context.render_page(
        "gold/standards.html", standards=list_gold(request_context).items, schemes=SCHEMES
    )


@pages.get("/gold/{gold}")
def render_gold_page(request_context: RequestContextDependency, gold: str) -> Response:
    return request_context.render_page(
        "gold/gold.html",
        gold=describe_gold(request_context, gold),
        imports=list_imports(request_context, gold),
        verdict_counts=import_export.count_verdicts(
            request_context.app_context, request_context.user, gold
        ),
        lists=[
            info
            for info in list_candidate_lists(
                request_context.app_context, request_context.user
            ).items
            if info.gold == gold
        ],
        corpora=list_corpora(request_context.app_context, request_context.user).items,
    )


@pages.get("/gold/{gold}/verdicts")
def render_verdicts_page(
    request_context: RequestContextDependency, gold: str, query: VerdictQuery
) -> Response:
    result = import_export.list_verdicts(
        request_context.app_context, request_context.user, gold, query
    )
    return request_context.render_page(
        "gold/verdicts.html",
        gold=describe_gold(request_context, gold),
        query=query,
        result=result,
    )


@pages.get("/gold/{gold}/judgements")
def render_history_page(
    request_context: RequestContextDependency, gold: str, query: HistoryQuery
) -> Response:
    result = judgements.list_judgements(
        request_context.app_context, request_context.user, gold, query
    )
    return request_context.render_page(
        "gold/history.html",
        gold=describe_gold(request_context, gold),
        query=query,
        result=result,
    )


@pages.get("/gold/{gold}/agreement")
def render_agreement_page(
    request_context: RequestContextDependency, gold: str, query: AgreementQuery
) -> Response:
    result = disputes.measure_agreement(
        request_context.app_context, request_context.user, gold, query
    )
    return request_context.render_page(
        "annotation/agreement.html",
        gold=describe_gold(request_context, gold),
        query=query,
        result=result,
    )
