extends: [recommended-strict]
rules:
  # The project has no licence yet.
  info-license: off
  info-license-strict: off
  no-invalid-media-type-examples: error
  no-invalid-parameter-examples: error
  no-invalid-schema-examples: error
  operation-tag-defined: error
