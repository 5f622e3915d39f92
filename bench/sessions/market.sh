#!/usr/bin/env bash
# A first try of market: register, fill the cart, pay and look at the order.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

send POST /register '{"email":"buyer@example.test","password":"buyer123","name":"Buyer","phone":"+12025550123","address":"1 Main Street"}'
common=(--user buyer@example.test:buyer123)
call GET /products
call GET /products/1
call GET /customer
call GET /customer/contacts
send PUT /customer/contacts '{"phone":"+12025550124","address":"2 Main Street"}'
send PUT /customer/cart '{"productId":1,"quantity":2}'
call PUT '/customer/cart/delivery?included=true'
call GET /customer/cart
send POST /customer/cart/pay '{"ccNumber":"4111111111111111"}'
order=$(pick .id)
call GET /customer/orders
call GET "/customer/orders/$order"
call DELETE /customer/cart
