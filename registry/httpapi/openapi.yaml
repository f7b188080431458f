openapi: 3.0.3
info:
  title: schemalog REST API
  version: "1"
  description: >-
    Confluent Schema Registry's API. Bodies may also be sent and asked for as application/json.
    Any route may follow the prefix /contexts/{context}, which qualifies its subjects.
    A slash in a subject is written %2F.
security: [{}, {basic: []}, {bearer: []}]
paths:
  /schemas:
    get:
      operationId: listSchemas
      summary: List versions across subjects
      parameters:
        - $ref: "#/components/parameters/subjectPrefix"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/latestOnly"
        - $ref: "#/components/parameters/aliases"
        - $ref: "#/components/parameters/ruleType"
        - $ref: "#/components/parameters/resourceType"
        - $ref: "#/components/parameters/associationType"
        - $ref: "#/components/parameters/lifecycles"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {$ref: "#/components/schemas/Schema"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /schemas/types:
    get:
      operationId: listTypes
      summary: List the formats
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
  /schemas/ids/{id}:
    get:
      operationId: getById
      summary: "Get a schema by ID, soft-deleted or not"
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/hint"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/referenceFormat"
        - $ref: "#/components/parameters/findTags"
        - $ref: "#/components/parameters/fetchMaxId"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Schema"}}}}
        default: {$ref: "#/components/responses/Error"}
  /schemas/ids/{id}/schema:
    get:
      operationId: getTextById
      summary: Get a schema's bare text by ID
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/hint"
        - $ref: "#/components/parameters/format"
      responses:
        "200": {description: The text, content: {application/vnd.schemaregistry.v1+json: {}}}
        default: {$ref: "#/components/responses/Error"}
  /schemas/ids/{id}/subjects:
    get:
      operationId: listSubjectsOfId
      summary: List the subjects that have an ID
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/hint"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
  /schemas/ids/{id}/versions:
    get:
      operationId: listVersionsOfId
      summary: List the versions that have an ID
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/hint"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: object, properties: {subject: {type: string}, version: {type: integer}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /schemas/guids/{guid}:
    get:
      operationId: getByGuid
      summary: Get a schema by GUID
      parameters:
        - $ref: "#/components/parameters/guid"
        - $ref: "#/components/parameters/format"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Schema"}}}}
        default: {$ref: "#/components/responses/Error"}
  /schemas/guids/{guid}/ids:
    get:
      operationId: listIdsOfGuid
      summary: List a GUID's ID in each context
      parameters:
        - $ref: "#/components/parameters/guid"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: object, properties: {context: {type: string}, id: {type: integer}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /subjects:
    get:
      operationId: listSubjects
      summary: List subjects
      parameters:
        - $ref: "#/components/parameters/subjectPrefix"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/deletedOnly"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
  /subjects/{subject}:
    post:
      operationId: lookUp
      summary: Find the version that a schema is
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/normalize"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/format"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Request"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Schema"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteSubject
      summary: Delete a subject
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/permanent"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: integer}}}}}
        default: {$ref: "#/components/responses/Error"}
  /subjects/{subject}/metadata:
    get:
      operationId: getByMetadata
      summary: Get the newest version with these properties
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/value"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/format"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Schema"}}}}
        default: {$ref: "#/components/responses/Error"}
  /subjects/{subject}/versions:
    get:
      operationId: listVersions
      summary: List a subject's versions
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/deletedOnly"
        - $ref: "#/components/parameters/deletedAsNegative"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: integer}}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: register
      summary: Register a schema
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/normalize"
        - $ref: "#/components/parameters/format"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Request"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Schema"}}}}
        default: {$ref: "#/components/responses/Error"}
  /subjects/{subject}/versions/{version}:
    get:
      operationId: getVersion
      summary: Get a version
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/format"
        - $ref: "#/components/parameters/referenceFormat"
        - $ref: "#/components/parameters/findTags"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Schema"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteVersion
      summary: Delete a version
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/permanent"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: integer}}}}
        default: {$ref: "#/components/responses/Error"}
  /subjects/{subject}/versions/{version}/schema:
    get:
      operationId: getVersionText
      summary: Get a version's bare text
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/format"
      responses:
        "200": {description: The text, content: {application/vnd.schemaregistry.v1+json: {}}}
        default: {$ref: "#/components/responses/Error"}
  /subjects/{subject}/versions/{version}/referencedby:
    get:
      operationId: listReferrers
      summary: List the IDs that refer to a version
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/deleted"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: integer}}}}}
        default: {$ref: "#/components/responses/Error"}
  /subjects/{subject}/versions/{version}/tags:
    post:
      operationId: tag
      summary: "Register a copy of a version with other tags, metadata or rules"
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/version"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/TagRequest"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Schema"}}}}
        default: {$ref: "#/components/responses/Error"}
  /compatibility/subjects/{subject}/versions:
    post:
      operationId: check
      summary: Check a schema at the subject's level
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/normalize"
        - $ref: "#/components/parameters/verbose"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Request"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/Error"}
  /compatibility/subjects/{subject}/versions/{version}:
    post:
      operationId: checkVersion
      summary: Check a schema against one version
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/normalize"
        - $ref: "#/components/parameters/verbose"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Request"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/Error"}
  /config:
    get:
      operationId: getTopLevelConfig
      summary: Get the top-level config
      parameters:
        - $ref: "#/components/parameters/defaultToGlobal"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Config"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putTopLevelConfig
      summary: Set the top-level config
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Config"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Config"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteTopLevelConfig
      summary: Remove the top-level config
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Config"}}}}
        default: {$ref: "#/components/responses/Error"}
  /config/{subject}:
    get:
      operationId: getConfig
      summary: Get a scope's config
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/defaultToGlobal"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Config"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putConfig
      summary: Set a scope's config
      parameters:
        - $ref: "#/components/parameters/subject"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Config"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Config"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteConfig
      summary: Remove a scope's config
      parameters:
        - $ref: "#/components/parameters/subject"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Config"}}}}
        default: {$ref: "#/components/responses/Error"}
  /mode:
    get:
      operationId: getTopLevelMode
      summary: Get the top-level mode
      parameters:
        - $ref: "#/components/parameters/defaultToGlobal"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Mode"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putTopLevelMode
      summary: Set the top-level mode
      parameters:
        - $ref: "#/components/parameters/force"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Mode"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Mode"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteTopLevelMode
      summary: Remove the top-level mode
      parameters:
        - $ref: "#/components/parameters/recursive"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Mode"}}}}
        default: {$ref: "#/components/responses/Error"}
  /mode/{subject}:
    get:
      operationId: getMode
      summary: Get a scope's mode
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/defaultToGlobal"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Mode"}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putMode
      summary: Set a scope's mode
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/force"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Mode"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Mode"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteMode
      summary: Remove a scope's mode
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/recursive"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Mode"}}}}
        default: {$ref: "#/components/responses/Error"}
  /contexts:
    get:
      operationId: listContexts
      summary: List contexts
      parameters:
        - $ref: "#/components/parameters/contextPrefix"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {type: string}}}}}
        default: {$ref: "#/components/responses/Error"}
  /contexts/{context}:
    delete:
      operationId: deleteContext
      summary: Unlist an empty context
      parameters:
        - $ref: "#/components/parameters/context"
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /associations/subjects/{subject}:
    get:
      operationId: listAssociationsOfSubject
      summary: List a subject's associations
      parameters:
        - $ref: "#/components/parameters/subject"
        - $ref: "#/components/parameters/resourceType"
        - $ref: "#/components/parameters/associationType"
        - $ref: "#/components/parameters/lifecycle"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {$ref: "#/components/schemas/Association"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /associations/resources/{resourceId}:
    get:
      operationId: listAssociationsOfId
      summary: List a topic's associations by its ID
      parameters:
        - $ref: "#/components/parameters/resourceId"
        - $ref: "#/components/parameters/resourceType"
        - $ref: "#/components/parameters/associationType"
        - $ref: "#/components/parameters/lifecycle"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {$ref: "#/components/schemas/Association"}}}}}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putAssociations
      summary: Create or update a topic's associations
      parameters:
        - $ref: "#/components/parameters/resourceId"
        - $ref: "#/components/parameters/inContext"
        - $ref: "#/components/parameters/dryRun"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/ResourceRequest"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Resource"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteAssociations
      summary: Delete a topic's associations
      parameters:
        - $ref: "#/components/parameters/resourceId"
        - $ref: "#/components/parameters/resourceType"
        - $ref: "#/components/parameters/associationType"
        - $ref: "#/components/parameters/cascadeLifecycle"
        - $ref: "#/components/parameters/dryRun"
      responses:
        "204": {description: Done}
        default: {$ref: "#/components/responses/Error"}
  /associations/resources/{resourceNamespace}/{resourceName}:
    get:
      operationId: listAssociationsOfName
      summary: List a topic's associations by its name
      parameters:
        - $ref: "#/components/parameters/resourceNamespace"
        - $ref: "#/components/parameters/resourceName"
        - $ref: "#/components/parameters/resourceType"
        - $ref: "#/components/parameters/associationType"
        - $ref: "#/components/parameters/lifecycle"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/limit"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: array, items: {$ref: "#/components/schemas/Association"}}}}}
        default: {$ref: "#/components/responses/Error"}
  /associations:
    post:
      operationId: createAssociations
      summary: Create a topic's associations
      parameters:
        - $ref: "#/components/parameters/inContext"
        - $ref: "#/components/parameters/dryRun"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/ResourceRequest"}}}}
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Resource"}}}}
        default: {$ref: "#/components/responses/Error"}
  /associations:batchGet:
    post:
      operationId: batchGetAssociations
      summary: Answer several queries
      parameters:
        - $ref: "#/components/parameters/includeSchemas"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object, properties: {requests: {type: array, items: {$ref: "#/components/schemas/ResourceQuery"}}}}}}}
      responses:
        "207": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Results"}}}}
        default: {$ref: "#/components/responses/Error"}
  /associations:batchMutate:
    post:
      operationId: batchMutateAssociations
      summary: Change several topics' associations
      parameters:
        - $ref: "#/components/parameters/inContext"
        - $ref: "#/components/parameters/dryRun"
      requestBody: {required: true, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object, properties: {requests: {type: array, items: {$ref: "#/components/schemas/ResourceRequest"}}}}}}}
      responses:
        "207": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Results"}}}}
        default: {$ref: "#/components/responses/Error"}
  /:
    get:
      operationId: getRoot
      summary: "Answer {}"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: postRoot
      summary: "Answer {}"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/metadata/id:
    get:
      operationId: getClusterId
      summary: Name the cluster and the group
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object, properties: {scope: {type: object, properties: {path: {type: array, items: {type: string}}, clusters: {type: object, additionalProperties: {type: string}}}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/metadata/version:
    get:
      operationId: getServerVersion
      summary: Name the build
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object, properties: {version: {type: string}, commitId: {type: string}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /v1/metadata/deployment:
    get:
      operationId: getDeployment
      summary: "List deployment attributes, of which there are none"
      responses:
        "200": {description: The answer, content: {application/vnd.schemaregistry.v1+json: {schema: {type: object, properties: {attributes: {type: array, items: {type: string}}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: getOpenApi
      summary: Get this description
      responses:
        "200": {description: The text, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    bearer: {type: http, scheme: bearer}
  responses:
    Error: {description: A refusal or a failure, content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/Error"}}}}
  parameters:
    subject: {name: subject, in: path, description: "A subject, or :.context:subject. For config and mode also :.context: or :.__GLOBAL:.", schema: {type: string}, required: true}
    version: {name: version, in: path, description: "A number from 1, or latest.", schema: {type: string}, required: true}
    id: {name: id, in: path, description: The schema's ID., schema: {type: integer}, required: true}
    guid: {name: guid, in: path, description: The schema's GUID., schema: {type: string}, required: true}
    context: {name: context, in: path, description: "A context, such as .dev.", schema: {type: string}, required: true}
    resourceId: {name: resourceId, in: path, description: The topic's ID., schema: {type: string}, required: true}
    resourceNamespace: {name: resourceNamespace, in: path, description: "A namespace, or - for any.", schema: {type: string}, required: true}
    resourceName: {name: resourceName, in: path, description: "A topic's name, or - for any.", schema: {type: string}, required: true}
    hint: {name: subject, in: query, description: The subject or context in which to look for the ID., schema: {type: string}}
    format: {name: format, in: query, description: resolved for Avro; serialized or ignore_extensions for Protobuf., schema: {type: string}}
    referenceFormat: {name: referenceFormat, in: query, description: Give references their context., schema: {type: string, enum: [qualified]}}
    findTags: {name: findTags, in: query, description: "List the entities with one of these inline tags; * is any.", schema: {type: array, items: {type: string}}}
    fetchMaxId: {name: fetchMaxId, in: query, description: Add the context's highest ID., schema: {type: boolean}}
    deleted: {name: deleted, in: query, description: Include what is soft-deleted., schema: {type: boolean}}
    deletedOnly: {name: deletedOnly, in: query, description: Only what is soft-deleted., schema: {type: boolean}}
    deletedAsNegative: {name: deletedAsNegative, in: query, description: List soft-deleted versions as negative numbers., schema: {type: boolean}}
    offset: {name: offset, in: query, description: Entries to skip., schema: {type: integer}}
    limit: {name: limit, in: query, description: "Most entries. Lists of schemas, referrers and associations have at most 1000.", schema: {type: integer}}
    subjectPrefix: {name: subjectPrefix, in: query, description: "Only subjects that begin so; :*: stands for every context.", schema: {type: string}}
    latestOnly: {name: latestOnly, in: query, description: Only each subject's newest version., schema: {type: boolean}}
    aliases: {name: aliases, in: query, description: List aliases on their targets., schema: {type: boolean}}
    ruleType: {name: ruleType, in: query, description: Only schemas with a rule of this type., schema: {type: string}}
    resourceType: {name: resourceType, in: query, description: The type of resource; only topic exists., schema: {type: string}}
    associationType: {name: associationType, in: query, description: Only these associations., schema: {type: array, items: {type: string, enum: [key, value]}}}
    lifecycle: {name: lifecycle, in: query, description: Only this lifecycle., schema: {type: string, enum: [STRONG, WEAK]}}
    lifecycles: {name: lifecycle, in: query, description: "Only subjects with these associations, or with none.", schema: {type: array, items: {type: string, enum: [STRONG, WEAK, NONE]}}}
    normalize: {name: normalize, in: query, description: Normalize the schema first., schema: {type: boolean}}
    permanent: {name: permanent, in: query, description: Remove for good what is already soft-deleted., schema: {type: boolean}}
    verbose: {name: verbose, in: query, description: Give the reasons., schema: {type: boolean}}
    key: {name: key, in: query, description: Names of properties., schema: {type: array, items: {type: string}}}
    value: {name: value, in: query, description: "Their values, in the same order.", schema: {type: array, items: {type: string}}}
    defaultToGlobal: {name: defaultToGlobal, in: query, description: Fall back on the setting that applies., schema: {type: boolean}}
    force: {name: force, in: query, description: Enter IMPORT although the scope has subjects., schema: {type: boolean}}
    recursive: {name: recursive, in: query, description: Also remove the modes of a context's subjects., schema: {type: boolean}}
    contextPrefix: {name: contextPrefix, in: query, description: Only contexts that begin so., schema: {type: string}}
    inContext: {name: context, in: query, description: The context of unqualified subjects., schema: {type: string}}
    dryRun: {name: dryRun, in: query, description: "Check, but change nothing.", schema: {type: boolean}}
    cascadeLifecycle: {name: cascadeLifecycle, in: query, description: Permanently delete a STRONG association's subject., schema: {type: boolean}}
    includeSchemas: {name: includeSchemas, in: query, description: Add each subject's latest schema., schema: {type: boolean}}
  schemas:
    Error:
      type: object
      description: The HTTP status is the first three digits of the code.
      required: [error_code, message]
      properties:
        error_code: {type: integer}
        message: {type: string}
    Reference:
      type: object
      description: An unqualified subject is in the referrer's context. Version -1 is pinned to the latest.
      required: [name, subject, version]
      properties:
        name: {type: string}
        subject: {type: string}
        version: {type: integer}
    Metadata:
      type: object
      properties:
        tags: {type: object, additionalProperties: {type: array, items: {type: string}}}
        properties: {type: object, additionalProperties: {type: string}}
        sensitive: {type: array, items: {type: string}}
    Rule:
      type: object
      required: [name, type]
      properties:
        name: {type: string}
        doc: {type: string}
        kind: {type: string, enum: [TRANSFORM, CONDITION]}
        mode: {type: string, enum: [UPGRADE, DOWNGRADE, UPDOWN, WRITE, READ, WRITEREAD]}
        type: {type: string}
        tags: {type: array, items: {type: string}}
        params: {type: object, additionalProperties: {type: string}}
        expr: {type: string}
        onSuccess: {type: string}
        onFailure: {type: string}
        disabled: {type: boolean}
    RuleSet:
      type: object
      properties:
        migrationRules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        domainRules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        encodingRules: {type: array, items: {$ref: "#/components/schemas/Rule"}}
        enableAt: {type: string, enum: [ALL, CLIENT, GATEWAY, SERVER, NONE]}
    SchemaTags:
      type: object
      properties:
        schemaEntity: {type: object, properties: {entityPath: {type: string}, entityType: {type: string, enum: [sr_record, sr_field]}}}
        tags: {type: array, items: {type: string}}
    Request:
      type: object
      properties:
        schema: {type: string, description: "The schema's text. If blank, a registration takes the latest version's."}
        schemaType: {type: string, enum: [AVRO, PROTOBUF, JSON], default: AVRO}
        references: {type: array, items: {$ref: "#/components/schemas/Reference"}}
        metadata: {$ref: "#/components/schemas/Metadata"}
        ruleSet: {$ref: "#/components/schemas/RuleSet"}
        version: {type: integer, description: "Free in an import; otherwise the next number, or -1."}
        id: {type: integer, description: Only in an import.}
        schemaTagsToAdd: {type: array, items: {$ref: "#/components/schemas/SchemaTags"}}
        schemaTagsToRemove: {type: array, items: {$ref: "#/components/schemas/SchemaTags"}}
        propagateSchemaTags: {type: boolean}
    TagRequest:
      type: object
      properties:
        newVersion: {type: integer}
        tagsToAdd: {type: array, items: {$ref: "#/components/schemas/SchemaTags"}}
        tagsToRemove: {type: array, items: {$ref: "#/components/schemas/SchemaTags"}}
        metadata: {$ref: "#/components/schemas/Metadata"}
        ruleSet: {$ref: "#/components/schemas/RuleSet"}
        rulesToMerge: {$ref: "#/components/schemas/RuleSet"}
        rulesToRemove: {type: array, items: {type: string}}
    Schema:
      type: object
      description: "A registration leaves out subject, a look-up by ID leaves out id, and one by GUID all three names."
      required: [guid, schemaType, schema]
      properties:
        subject: {type: string}
        version: {type: integer}
        id: {type: integer}
        guid: {type: string}
        schemaType: {type: string}
        references: {type: array, items: {$ref: "#/components/schemas/Reference"}}
        metadata: {$ref: "#/components/schemas/Metadata"}
        ruleSet: {$ref: "#/components/schemas/RuleSet"}
        schema: {type: string}
        schemaTags: {type: array, items: {$ref: "#/components/schemas/SchemaTags"}}
        ts: {type: integer, format: int64, description: "When the version was last written, in Unix milliseconds."}
        deleted: {type: boolean}
        maxId: {type: integer}
        aliases: {type: array, items: {type: string}}
        associations: {type: array, items: {$ref: "#/components/schemas/Association"}}
    Verdict:
      type: object
      required: [is_compatible]
      properties:
        is_compatible: {type: boolean}
        messages: {type: array, items: {type: string}}
    Config:
      type: object
      description: "In an update an absent field stays and null clears. The level is compatibility in an update and its answer, and compatibilityLevel elsewhere."
      properties:
        compatibility: {type: string, enum: [NONE, BACKWARD, BACKWARD_TRANSITIVE, FORWARD, FORWARD_TRANSITIVE, FULL, FULL_TRANSITIVE]}
        compatibilityLevel: {type: string, enum: [NONE, BACKWARD, BACKWARD_TRANSITIVE, FORWARD, FORWARD_TRANSITIVE, FULL, FULL_TRANSITIVE]}
        compatibilityPolicy: {type: string, enum: [STRICT, LENIENT]}
        compatibilityGroup: {type: string}
        alias: {type: string}
        aliasForDeks: {type: string}
        normalize: {type: boolean}
        validateFields: {type: boolean}
        validateNewSchemas: {type: boolean}
        validateRules: {type: boolean}
        defaultMetadata: {$ref: "#/components/schemas/Metadata"}
        overrideMetadata: {$ref: "#/components/schemas/Metadata"}
        defaultRuleSet: {$ref: "#/components/schemas/RuleSet"}
        overrideRuleSet: {$ref: "#/components/schemas/RuleSet"}
    Mode:
      type: object
      properties:
        mode: {type: string, enum: [READWRITE, READONLY, READONLY_OVERRIDE, IMPORT, FORWARD]}
    Association:
      type: object
      properties:
        subject: {type: string}
        guid: {type: string}
        resourceName: {type: string}
        resourceNamespace: {type: string}
        resourceId: {type: string}
        resourceType: {type: string, enum: [topic]}
        associationType: {type: string, enum: [key, value]}
        lifecycle: {type: string, enum: [STRONG, WEAK]}
        frozen: {type: boolean}
        createTs: {type: integer, format: int64}
        updateTs: {type: integer, format: int64}
    ResourceRequest:
      type: object
      properties:
        resourceName: {type: string}
        resourceNamespace: {type: string}
        resourceId: {type: string}
        resourceType: {type: string, enum: [topic]}
        associations: {type: array, items: {type: object, properties: {opType: {type: string, enum: [CREATE, UPSERT, DELETE], description: Only in a batch.}, cascadeLifecycle: {type: boolean}, subject: {type: string}, associationType: {type: string, enum: [key, value]}, lifecycle: {type: string, enum: [STRONG, WEAK]}, frozen: {type: boolean}, schema: {$ref: "#/components/schemas/Request"}, normalize: {type: boolean}}}}
    ResourceQuery:
      type: object
      properties:
        resourceName: {type: string}
        resourceNamespace: {type: string}
        resourceId: {type: string}
        resourceType: {type: string, enum: [topic]}
        associationTypes: {type: array, items: {type: string, enum: [key, value]}}
        lifecycle: {type: string, enum: [STRONG, WEAK]}
    Resource:
      type: object
      properties:
        resourceName: {type: string}
        resourceNamespace: {type: string}
        resourceId: {type: string}
        resourceType: {type: string, enum: [topic]}
        associations: {type: array, items: {type: object, properties: {subject: {type: string}, associationType: {type: string, enum: [key, value]}, lifecycle: {type: string, enum: [STRONG, WEAK]}, frozen: {type: boolean}, schema: {$ref: "#/components/schemas/Schema"}}}}
    Results:
      type: object
      properties:
        results: {type: array, items: {type: object, properties: {result: {$ref: "#/components/schemas/Resource"}, error: {$ref: "#/components/schemas/Error"}}}}
