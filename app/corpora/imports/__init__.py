"""An import, from its uploads to a published revision."""
