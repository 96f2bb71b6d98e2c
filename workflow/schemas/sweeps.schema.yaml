$schema: https://json-schema.org/draft/2020-12/schema
description: Sweeps by name. docs/sweeps.md describes them. The library checks the names of the parameters.
type: object
minProperties: 1
propertyNames: {type: string, pattern: "^\\w[\\w.-]*$"}
additionalProperties:
  type: object
  additionalProperties: false
  required: [grid]
  properties:
    about: {type: string}
    data: &data
      description: A generator's name, or a list of one or two files.
      type: [string, array]
      items: {type: string}
      minItems: 1
      maxItems: 2
    method: {type: string}
    settings:
      type: object
      propertyNames: {type: string, not: {enum: [data, method]}}
      additionalProperties: &value
        type: [number, string, boolean, array, "null"]
    grid:
      type: object
      minProperties: 1
      propertyNames: {type: string}
      properties:
        data: {type: array, minItems: 1, uniqueItems: true, items: *data}
        method: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
      additionalProperties: {type: array, minItems: 1, uniqueItems: true, items: *value}
    replicates: {type: integer, minimum: 1, default: 10}
    batches: {type: integer, minimum: 1, default: 4}
    plot: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
