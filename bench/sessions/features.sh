#!/usr/bin/env bash
# A first try of features-service: describe a product, configure it, and tidy up.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

product=/products/bicycle

call GET /products
call POST $product
call POST $product/features/lights --data 'description=Front+and+rear+lights'
call POST $product/features/dynamo --data 'description=Hub+dynamo'
call POST $product/features/battery --data 'description=Rechargeable+battery'
call PUT $product/features/lights --data 'description=LED+lights'
call GET $product/features
call POST $product/constraints/requires --data 'sourceFeature=lights&requiredFeature=dynamo'
call POST $product/constraints/excludes --data 'sourceFeature=dynamo&excludedFeature=battery'
call GET $product
constraint=$(pick '.constraints | max_by(.id).id')

call POST $product/configurations/city
call GET $product/configurations
call POST $product/configurations/city/features/dynamo
call GET $product/configurations/city/features
call GET $product/configurations/city

call DELETE $product/configurations/city/features/dynamo
call DELETE $product/configurations/city
call DELETE "$product/constraints/$constraint"
call DELETE $product/features/battery
call DELETE $product
