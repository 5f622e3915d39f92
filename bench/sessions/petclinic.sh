#!/usr/bin/env bash
# A first try of spring-petclinic-rest: list, create, read, change and delete each resource.
# shellcheck source=bench/sessions/calls.sh
source "$(dirname "$0")/calls.sh"

api=/petclinic/api

call GET $api/pettypes
send POST $api/pettypes '{"name":"rabbit"}'
type_id=$(pick .id)
call GET "$api/pettypes/$type_id"
send PUT "$api/pettypes/$type_id" "{\"id\":$type_id,\"name\":\"bunny\"}"
type="{\"id\":$type_id,\"name\":\"bunny\"}"

call GET $api/specialties
send POST $api/specialties '{"name":"cardiology"}'
specialty_id=$(pick .id)
call GET "$api/specialties/$specialty_id"
send PUT "$api/specialties/$specialty_id" '{"name":"nutrition"}'

call GET $api/vets
send POST $api/vets "{\"firstName\":\"Test\",\"lastName\":\"Vet\",\"specialties\":[{\"id\":$specialty_id,\"name\":\"nutrition\"}]}"
vet=$api/vets/$(pick .id)
call GET "$vet"
send PUT "$vet" '{"firstName":"Test","lastName":"Surgeon","specialties":[]}'

call GET $api/owners
call GET "$api/v2/owners?page=0&size=5"
send POST $api/owners '{"firstName":"Test","lastName":"Owner","address":"1 Main St.","city":"Madison","telephone":"6085550100"}'
owner=$api/owners/$(pick .id)
call GET "$api/owners?lastName=Owner"
send PUT "$owner" '{"firstName":"Test","lastName":"Owner","address":"2 Park Ave.","city":"Monona","telephone":"6085550101"}'
call GET "$owner"

call GET $api/pets
call GET "$api/v2/pets?page=0&size=5"
send POST "$owner/pets" "{\"name\":\"Clover\",\"birthDate\":\"2021-04-12\",\"type\":$type}"
pet_id=$(pick .id)
call GET "$owner/pets/$pet_id"
send PUT "$owner/pets/$pet_id" "{\"name\":\"Clover\",\"birthDate\":\"2021-04-21\",\"type\":$type}"
call GET "$api/pets/$pet_id"
send PUT "$api/pets/$pet_id" "{\"name\":\"Hazel\",\"birthDate\":\"2021-04-21\",\"type\":$type}"

call GET $api/visits
send POST "$owner/pets/$pet_id/visits" '{"date":"2024-03-05","description":"check-up"}'
visit=$api/visits/$(pick .id)
send POST $api/visits "{\"date\":\"2024-06-10\",\"description\":\"vaccination\",\"petId\":$pet_id}"
call GET "$visit"
send PUT "$visit" '{"date":"2024-03-06","description":"yearly check-up"}'

send POST $api/users '{"username":"reception","password":"demo-password","enabled":true,"roles":[{"name":"admin"}]}'

call DELETE "$visit"
call DELETE "$api/pets/$pet_id"
call DELETE "$owner"
call DELETE "$vet"
call DELETE "$api/specialties/$specialty_id"
call DELETE "$api/pettypes/$type_id"
