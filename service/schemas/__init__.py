"""The marshmallow schemas that drive validation, output and openapi.yaml."""
