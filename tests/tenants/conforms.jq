# Whether the input is a reply that the OpenAPI file, $api[0], allows with $status for $method on $path.
def resolve: if has("$ref") then ."$ref" as $to | $api[0] | getpath($to | split("/")[1:]) else . end;

def has_type($name): type == $name or ($name == "integer" and type == "number" and . == floor);

def fits($given): ($given | resolve) as $schema | . as $value |
	($schema.type == null or any([$schema.type] | flatten[]; . as $name | $value | has_type($name))) and
	($schema.anyOf == null or any($schema.anyOf[]; . as $one | $value | fits($one))) and
	($schema.enum == null or any($schema.enum[]; . == $value)) and
	($schema.pattern == null or test($schema.pattern)) and
	($schema.maxProperties == null or length <= $schema.maxProperties) and
	($schema.items == null or all(.[]; fits($schema.items))) and
	all(($schema.required // [])[]; $value[.] != null) and
	(($schema.properties // $schema.additionalProperties) == null or
		all(to_entries[]; ($schema.properties[.key] // $schema.additionalProperties) as $member |
			$member != null and (.value | fits($member))));

($path | sub("^/ufmRest(V3)?"; "") | sub("/?(\\?.*)?$"; "")) as $plain |
first($api[0].paths | to_entries[] | select(.value[$method | ascii_downcase]) |
	select(.key as $key | $plain | test("^" + ($key | gsub("\\{[a-z]+\\}"; "[^/]+")) + "$")) |
	.value[$method | ascii_downcase].responses[$status] // error("\($status) is not described")) as $response |
fits($response | resolve | .content."application/json".schema)
