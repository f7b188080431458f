package jsonschema

import "strings"

// A draft is a version of the specification.
type draft int

const (
	draft4    draft = 4
	draft6    draft = 6
	draft7    draft = 7
	draft2019 draft = 2019
	draft2020 draft = 2020
)

var draftsByURL = map[string]draft{
	"json-schema.org/schema":               draft4,
	"json-schema.org/draft-04/schema":      draft4,
	"json-schema.org/draft-06/schema":      draft6,
	"json-schema.org/draft-07/schema":      draft7,
	"json-schema.org/draft/2019-09/schema": draft2019,
	"json-schema.org/draft/2020-12/schema": draft2020,
}

// draftOf returns the draft of a meta-schema's URL, or 0.
func draftOf(url string) draft {
	scheme, rest, _ := strings.Cut(strings.TrimSuffix(url, "#"), "://")
	if scheme != "http" && scheme != "https" {
		return 0
	}
	return draftsByURL[rest]
}

// modern drafts let $ref have siblings, and Confluent reads them with another library.
func (d draft) modern() bool { return d >= draft2019 }

func (d draft) idKeyword() string {
	if d == draft4 {
		return "id"
	}
	return "$id"
}

type keyword uint8

const (
	kwOther keyword = iota
	kwType
	kwEnum
	kwConst
	kwRef
	kwDynamicRef
	kwRecursiveRef
	kwAllOf
	kwAnyOf
	kwOneOf
	kwNot
	kwIf
	kwThen
	kwElse
	kwMinimum
	kwMaximum
	kwExclusiveMinimum
	kwExclusiveMaximum
	kwMultipleOf
	kwMinLength
	kwMaxLength
	kwPattern
	kwFormat
	kwItems
	kwPrefixItems
	kwAdditionalItems
	kwUnevaluatedItems
	kwContains
	kwMinContains
	kwMaxContains
	kwMinItems
	kwMaxItems
	kwUniqueItems
	kwProperties
	kwPatternProperties
	kwAdditionalProperties
	kwUnevaluatedProperties
	kwPropertyNames
	kwRequired
	kwDependencies
	kwDependentRequired
	kwDependentSchemas
	kwMinProperties
	kwMaxProperties
	kwLegacyID
	kwID
	kwTitle
	kwDescription
	kwDefault
	kwReadOnly
	kwWriteOnly
	kwDeprecated
	kwDefs
	kwSchema
	kwAnchor
	kwDynamicAnchor
	kwVocabulary
	keywordCount
)

type keywordRow struct {
	name string
	// since and until are the first and last drafts that have the keyword; 0 is open.
	since, until draft
	// sort is the shape that the keyword belongs to.
	sort sort
	// upper marks a bound from above.
	upper bool
}

var keywords = [keywordCount]keywordRow{
	kwType:                  {name: "type"},
	kwEnum:                  {name: "enum", sort: enumSort},
	kwConst:                 {name: "const", since: draft6, sort: constSort},
	kwRef:                   {name: "$ref", sort: referenceSort},
	kwDynamicRef:            {name: "$dynamicRef", since: draft2019},
	kwRecursiveRef:          {name: "$recursiveRef", since: draft2019, until: draft2019},
	kwAllOf:                 {name: "allOf", sort: combinedSort},
	kwAnyOf:                 {name: "anyOf", sort: combinedSort},
	kwOneOf:                 {name: "oneOf", sort: combinedSort},
	kwNot:                   {name: "not", sort: notSort},
	kwIf:                    {name: "if", since: draft7, sort: conditionalSort},
	kwThen:                  {name: "then", since: draft7, sort: conditionalSort},
	kwElse:                  {name: "else", since: draft7, sort: conditionalSort},
	kwMinimum:               {name: "minimum", sort: numberSort},
	kwMaximum:               {name: "maximum", sort: numberSort, upper: true},
	kwExclusiveMinimum:      {name: "exclusiveMinimum", sort: numberSort},
	kwExclusiveMaximum:      {name: "exclusiveMaximum", sort: numberSort, upper: true},
	kwMultipleOf:            {name: "multipleOf", sort: numberSort},
	kwMinLength:             {name: "minLength", sort: stringSort},
	kwMaxLength:             {name: "maxLength", sort: stringSort, upper: true},
	kwPattern:               {name: "pattern", sort: stringSort},
	kwFormat:                {name: "format", sort: stringSort},
	kwItems:                 {name: "items", sort: arraySort},
	kwPrefixItems:           {name: "prefixItems", since: draft2019, sort: arraySort},
	kwAdditionalItems:       {name: "additionalItems", until: draft2019, sort: arraySort},
	kwUnevaluatedItems:      {name: "unevaluatedItems", since: draft2019, sort: arraySort},
	kwContains:              {name: "contains", since: draft6, sort: arraySort},
	kwMinContains:           {name: "minContains", since: draft2019, sort: arraySort},
	kwMaxContains:           {name: "maxContains", since: draft2019, sort: arraySort, upper: true},
	kwMinItems:              {name: "minItems", sort: arraySort},
	kwMaxItems:              {name: "maxItems", sort: arraySort, upper: true},
	kwUniqueItems:           {name: "uniqueItems", sort: arraySort},
	kwProperties:            {name: "properties", sort: objectSort},
	kwPatternProperties:     {name: "patternProperties", sort: objectSort},
	kwAdditionalProperties:  {name: "additionalProperties", sort: objectSort},
	kwUnevaluatedProperties: {name: "unevaluatedProperties", since: draft2019, sort: objectSort},
	kwPropertyNames:         {name: "propertyNames", since: draft6, sort: objectSort},
	kwRequired:              {name: "required", sort: objectSort},
	kwDependencies:          {name: "dependencies", until: draft7, sort: objectSort},
	kwDependentRequired:     {name: "dependentRequired", since: draft2019, sort: objectSort},
	kwDependentSchemas:      {name: "dependentSchemas", since: draft2019, sort: objectSort},
	kwMinProperties:         {name: "minProperties", sort: objectSort},
	kwMaxProperties:         {name: "maxProperties", sort: objectSort, upper: true},
	kwLegacyID:              {name: "id", until: draft4},
	kwID:                    {name: "$id", since: draft6},
	kwTitle:                 {name: "title"},
	kwDescription:           {name: "description"},
	kwDefault:               {name: "default"},
	kwReadOnly:              {name: "readOnly", since: draft7},
	kwWriteOnly:             {name: "writeOnly", since: draft7},
	kwDeprecated:            {name: "deprecated", since: draft2019},
	kwDefs:                  {name: "$defs", since: draft2019},
	kwSchema:                {name: "$schema"},
	kwAnchor:                {name: "$anchor", since: draft2019},
	kwDynamicAnchor:         {name: "$dynamicAnchor", since: draft2019},
	kwVocabulary:            {name: "$vocabulary", since: draft2019},
}

var keywordsByName, keywordsBySort = func() (map[string]keyword, [sortCount]keywordSet) {
	byName := map[string]keyword{}
	var bySort [sortCount]keywordSet
	for k := kwType; k < keywordCount; k++ {
		byName[keywords[k].name] = k
		bySort[keywords[k].sort] |= k.bit()
	}
	return byName, bySort
}()

// keywordOf returns kwOther for a key that means nothing in the draft.
func keywordOf(key string, d draft) keyword {
	k := keywordsByName[key]
	if row := &keywords[k]; d < row.since || row.until != 0 && d > row.until {
		return kwOther
	}
	return k
}

func (k keyword) String() string { return keywords[k].name }

// asserts reports whether the keyword can reject a value or change a shape.
func (k keyword) asserts() bool { return k != kwOther && k < kwLegacyID }

// kind spells the keyword as findings do, such as MAX_LENGTH.
func (k keyword) kind() string {
	var b strings.Builder
	for _, c := range strings.TrimPrefix(k.String(), "$") {
		if c >= 'A' && c <= 'Z' {
			b.WriteByte('_')
		}
		b.WriteRune(c)
	}
	return strings.ToUpper(b.String())
}

type keywordSet uint64

func (k keyword) bit() keywordSet { return 1 << k }

func (s keywordSet) has(k keyword) bool { return s&k.bit() != 0 }

// A typeSet is a set of JSON types, with numbers split in two.
type typeSet uint8

const (
	stringType typeSet = 1 << iota
	integerType
	fractionType
	booleanType
	nullType
	objectType
	arrayType

	numberTypes = integerType | fractionType
	allTypes    = arrayType<<1 - 1
)

var typeRows = []struct {
	name  string
	types typeSet
	sort  sort
}{
	{"string", stringType, stringSort},
	{"number", numberTypes, numberSort},
	{"integer", integerType, numberSort},
	{"boolean", booleanType, booleanSort},
	{"object", objectType, objectSort},
	{"array", arrayType, arraySort},
	{"null", nullType, nullSort},
}

func typeNamed(name string) (typeSet, sort) {
	for _, row := range typeRows {
		if row.name == name {
			return row.types, row.sort
		}
	}
	return 0, emptySort
}

func (t typeSet) names() []string {
	var names []string
	for _, row := range typeRows {
		if t&row.types == row.types {
			names, t = append(names, row.name), t&^row.types
		}
	}
	return names
}

// types returns the types that keywords of the sort apply to.
func (s sort) types() typeSet {
	for _, row := range typeRows {
		if row.sort == s {
			return row.types
		}
	}
	return allTypes
}
