# One body with every kind of constraint and combinator.
openapi: 3.1.0
paths:
  /all:
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 8
              additionalProperties: false
              properties:
                step: {type: integer, exclusiveMinimum: 100, maximum: 200, multipleOf: 7}
                narrow: {type: number, exclusiveMinimum: 0.001, exclusiveMaximum: 0.002}
                huge: {type: integer, minimum: 18446744073709551616}
                code: {type: string, pattern: '^[A-Z]{2}-\d+$', minLength: 9, maxLength: 9}
                password: {type: string, pattern: '^(?=.*\d)(?=.*[A-Z])(?!.*a).{8,}$'}
                day: {type: string, format: date, examples: [yesterday]}
                mail: {type: string, format: email}
                fixed: {const: {a: [1]}}
                both: {allOf: [{enum: [1, 2, 3]}, {enum: [3, 4]}]}
                odd: {type: integer, not: {multipleOf: 2}}
                either: {oneOf: [{type: integer, multipleOf: 2}, {type: integer, multipleOf: 3}]}
                set: {type: array, uniqueItems: true, minItems: 3, items: {enum: [a, b, c]}}
                pair: {prefixItems: [{type: boolean}, {type: "null"}], items: false, minItems: 2}
                some: {type: array, items: {type: integer}, contains: {const: 42}, minContains: 2}
                closed: {allOf: [{prefixItems: [{const: 1}]}], type: array, unevaluatedItems: false}
                map:
                  type: object
                  minProperties: 2
                  propertyNames: {pattern: '^x-[a-z]{3}$'}
                  additionalProperties: {type: integer, maximum: -5}
                address:
                  type: object
                  required: [country, zip]
                  properties: {country: {enum: [US, NL]}, zip: {type: string}, card: {}, cvc: {}}
                  dependentRequired: {card: [cvc]}
                  if: {properties: {country: {const: US}}}
                  then: {properties: {zip: {pattern: '^\d{5}$'}}}
                  else: {properties: {zip: {pattern: '^\d{4} [A-Z]{2}$'}}}
                tree: {$ref: '#/components/schemas/Tree'}
components:
  schemas:
    Tree:
      type: object
      required: [children]
      properties:
        children: {type: array, items: {$ref: '#/components/schemas/Tree'}}
