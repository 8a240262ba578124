"""The CQL query engine: parser, planner and matchers."""
