# The JSON routes of the unary calls. Use no ":verb" suffix: a subject may hold a colon.
type: google.api.Service
config_version: 3
http:
  rules:
    - selector: schemalog.v1.RegistryService.GetServerInfo
      get: /api/v1/server
    - selector: schemalog.v1.RegistryService.GetSchemaById
      get: /api/v1/schemas/ids/{id}
    - selector: schemalog.v1.RegistryService.GetSchemaByGuid
      get: /api/v1/schemas/guids/{guid}
    - selector: schemalog.v1.RegistryService.ListSchemas
      get: /api/v1/schemas
    - selector: schemalog.v1.RegistryService.ListHolders
      get: /api/v1/schemas/ids/{id}/versions
    - selector: schemalog.v1.RegistryService.ListSchemaIds
      get: /api/v1/schemas/guids/{guid}/ids
    - selector: schemalog.v1.RegistryService.Resolve
      post: /api/v1/resolve
      body: "*"
    - selector: schemalog.v1.RegistryService.ListSubjects
      get: /api/v1/subjects
    - selector: schemalog.v1.RegistryService.ListVersions
      get: /api/v1/subjects/{subject}/versions
    - selector: schemalog.v1.RegistryService.GetVersion
      get: /api/v1/subjects/{subject}/versions/{version}
      additional_bindings:
        - get: /api/v1/subjects/{subject}/latest
    - selector: schemalog.v1.RegistryService.FindVersionByMetadata
      get: /api/v1/subjects/{subject}/metadata
    - selector: schemalog.v1.RegistryService.ListReferrers
      get: /api/v1/subjects/{subject}/versions/{version}/referrers
    - selector: schemalog.v1.RegistryService.Lookup
      post: /api/v1/subjects/{subject}/lookup
      body: "*"
    - selector: schemalog.v1.RegistryService.Check
      post: /api/v1/subjects/{subject}/check
      body: "*"
    - selector: schemalog.v1.RegistryService.Register
      post: /api/v1/subjects/{subject}/versions
      body: "*"
    - selector: schemalog.v1.RegistryService.ModifyTags
      post: /api/v1/subjects/{subject}/versions/{version}/tags
      body: "*"
    - selector: schemalog.v1.RegistryService.DeleteVersion
      delete: /api/v1/subjects/{subject}/versions/{version}
    - selector: schemalog.v1.RegistryService.DeleteSubject
      delete: /api/v1/subjects/{subject}
    - selector: schemalog.v1.RegistryService.DeclareReader
      post: /api/v1/subjects/{subject}/readers
      body: "*"
    - selector: schemalog.v1.RegistryService.GetConfig
      get: /api/v1/config
    - selector: schemalog.v1.RegistryService.UpdateConfig
      patch: /api/v1/config
      body: "*"
    - selector: schemalog.v1.RegistryService.DeleteConfig
      delete: /api/v1/config
    - selector: schemalog.v1.RegistryService.GetMode
      get: /api/v1/mode
    - selector: schemalog.v1.RegistryService.SetMode
      put: /api/v1/mode
      body: "*"
    - selector: schemalog.v1.RegistryService.DeleteMode
      delete: /api/v1/mode
    - selector: schemalog.v1.RegistryService.ListContexts
      get: /api/v1/contexts
    - selector: schemalog.v1.RegistryService.DeleteContext
      delete: /api/v1/contexts/{context}
    - selector: schemalog.v1.RegistryService.ListAssociations
      get: /api/v1/associations
    - selector: schemalog.v1.RegistryService.CreateAssociations
      post: /api/v1/associations
      body: "*"
    - selector: schemalog.v1.RegistryService.UpsertAssociations
      put: /api/v1/associations
      body: "*"
    - selector: schemalog.v1.RegistryService.DeleteAssociations
      delete: /api/v1/associations/{resource_id}
    - selector: schemalog.v1.RegistryService.BatchGetAssociations
      post: /api/v1/associations/batch-get
      body: "*"
    - selector: schemalog.v1.RegistryService.BatchMutateAssociations
      post: /api/v1/associations/batch-mutate
      body: "*"
    - selector: schemalog.v1.EvolutionService.Diff
      post: /api/v1/diff
      body: "*"
    - selector: schemalog.v1.EvolutionService.Assess
      post: /api/v1/subjects/{subject}/assess
      body: "*"
    - selector: schemalog.v1.EvolutionService.Impact
      post: /api/v1/subjects/{subject}/impact
      body: "*"
    - selector: schemalog.v1.EvolutionService.ListDependents
      post: /api/v1/subjects/{subject}/dependents
      body: "*"
    - selector: schemalog.v1.EvolutionService.GetMatrix
      get: /api/v1/subjects/{subject}/matrix
    - selector: schemalog.v1.EvolutionService.GetHistory
      get: /api/v1/subjects/{subject}/history
    - selector: schemalog.v1.EvolutionService.ExplainConfig
      get: /api/v1/config/explain
    - selector: schemalog.v1.EvolutionService.ListViolations
      get: /api/v1/violations
    - selector: schemalog.v1.EvolutionService.FindReferences
      post: /api/v1/references/find
      body: "*"
    - selector: schemalog.v1.EvolutionService.Plan
      post: /api/v1/plan
      body: "*"
    - selector: schemalog.v1.EvolutionService.Apply
      post: /api/v1/apply
      body: "*"
    - selector: schemalog.v1.EvolutionService.PreviewRollback
      get: /api/v1/subjects/{subject}/rollback
    - selector: schemalog.v1.EvolutionService.Rollback
      post: /api/v1/subjects/{subject}/rollback
      body: "*"
    - selector: schemalog.v1.EvolutionService.ReleaseHolds
      delete: /api/v1/subjects/{subject}/holds
    - selector: schemalog.v1.OperationsService.GetUsage
      get: /api/v1/subjects/{subject}/usage
    - selector: schemalog.v1.OperationsService.GetTimeline
      get: /api/v1/subjects/{subject}/timeline
    - selector: schemalog.v1.OperationsService.ListAudit
      get: /api/v1/audit
    - selector: schemalog.v1.OperationsService.GetStatus
      get: /api/v1/status
