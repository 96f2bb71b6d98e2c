$schema: https://json-schema.org/draft/2020-12/schema
description: The experiments of Cazals and Lhéritier. A model or scene set to null is left out.
type: object
additionalProperties: false
required: [estimator, mmd, models, scenes]
properties:
  estimator:
    type: object
    additionalProperties: false
    properties:
      k: {$ref: "#/$defs/count"}
      exponent: {$ref: "#/$defs/share"}
      resamples: {$ref: "#/$defs/count"}
  mmd:
    type: object
    additionalProperties: false
    properties:
      n_resamples: {$ref: "#/$defs/count"}
      bandwidth: {type: number, exclusiveMinimum: 0}
  models:
    type: object
    additionalProperties: false
    properties:
      crenels:
        $ref: "#/$defs/model"
        properties:
          data:
            additionalProperties: false
            properties:
              n_x: {$ref: "#/$defs/count"}
              n_y: {$ref: "#/$defs/count"}
              angles: {$ref: "#/$defs/range"}
              crenels: {type: array, minItems: 1, items: {$ref: "#/$defs/range"}}
              crenel_share: {$ref: "#/$defs/share"}
      mixtures:
        $ref: "#/$defs/model"
        properties:
          data:
            additionalProperties: false
            properties:
              n_x: {$ref: "#/$defs/count"}
              n_y: {$ref: "#/$defs/count"}
      mixsim:
        $ref: "#/$defs/model"
        properties:
          data:
            additionalProperties: false
            properties:
              n_x: {$ref: "#/$defs/count"}
              n_y: {$ref: "#/$defs/count"}
              components: {type: integer, minimum: 2}
              dimension: {$ref: "#/$defs/count"}
              mean_overlap: {type: [number, "null"], exclusiveMinimum: 0, exclusiveMaximum: 1}
              max_overlap: {type: [number, "null"], exclusiveMinimum: 0, exclusiveMaximum: 1}
              eccentricity: {$ref: "#/$defs/share"}
      digits:
        $ref: "#/$defs/model"
        properties:
          data:
            additionalProperties: false
            properties:
              digits: {type: array, minItems: 1, uniqueItems: true, items: {type: integer, minimum: 0, maximum: 9}}
              counts_x: {type: array, items: {type: integer, minimum: 0}}
              counts_y: {type: array, items: {type: integer, minimum: 0}}
  scenes:
    type: object
    additionalProperties: false
    properties:
      simulated:
        type: [object, "null"]
        additionalProperties: false
        required: [data, compare]
        properties:
          data:
            type: object
            additionalProperties: false
            properties:
              size: {type: integer, minimum: 32}
          compare: {$ref: "#/$defs/compare"}
      taizhou:
        type: [object, "null"]
        additionalProperties: false
        required: [address, sha256, compare]
        properties:
          address: {type: string, pattern: /$}
          sha256:
            type: object
            required: [2000TM, 2003TM, change.bmp, unchanged.bmp]
            additionalProperties: {type: string, pattern: "^[0-9a-f]{64}$"}
          compare: {$ref: "#/$defs/compare"}

$defs:
  count: {type: integer, minimum: 1}
  share: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
  range: {type: array, minItems: 2, maxItems: 2, items: {type: number}}
  model:
    type: [object, "null"]
    additionalProperties: false
    required: [data, graph_k, delta_max, rho]
    properties:
      data: {type: object}
      graph_k: {$ref: "#/$defs/count"}
      delta_max: {type: array, minItems: 1, uniqueItems: true, items: {type: number, minimum: 0, maximum: 1}}
      rho: {type: number, minimum: 0, maximum: 1}
  compare:
    type: object
    additionalProperties: false
    properties:
      block: {$ref: "#/$defs/count"}
      k: {$ref: "#/$defs/count"}
      exponent: {$ref: "#/$defs/share"}
      resamples: {$ref: "#/$defs/count"}
      match_brightness: {type: boolean}
      batch: {type: integer, minimum: 100}
