//go:build integration

package security

// access is what a route or method needs. Its request aims at the subject
// orders-ledger, which the reader may read and the outsider may not.
type access int

const (
	// login is enough: the answer holds nothing of any subject.
	login access = iota + 1
	// filtered answers or refuses the outsider as if the subject were not there.
	filtered
	// read answers the reader and refuses the outsider.
	read
	// change refuses both.
	change
)

// entry is a request and what it needs. In the request, $subject, $guid, $schema
// and $next (a compatible schema) stand for JSON strings, and $resource for the topic's fields.
type entry struct {
	access  access
	request string
}

// restRoutes has every route of httpapi. A request is a body, or a query if it begins with "?".
var restRoutes = map[string]entry{
	"GET /":                       {login, ""},
	"POST /":                      {login, "{}"},
	"GET /openapi.yaml":           {login, ""},
	"GET /schemas/types":          {login, ""},
	"GET /v1/metadata/id":         {login, ""},
	"GET /v1/metadata/version":    {login, ""},
	"GET /v1/metadata/deployment": {login, ""},
	"GET /config":                 {login, ""},
	"GET /mode":                   {login, ""},

	"GET /schemas":                   {filtered, ""},
	"GET /subjects":                  {filtered, ""},
	"GET /contexts":                  {filtered, ""},
	"GET /schemas/ids/{id}":          {filtered, ""},
	"GET /schemas/ids/{id}/schema":   {filtered, ""},
	"GET /schemas/ids/{id}/subjects": {filtered, ""},
	"GET /schemas/ids/{id}/versions": {filtered, ""},
	"GET /schemas/guids/{guid}":      {filtered, ""},
	"GET /schemas/guids/{guid}/ids":  {filtered, ""},

	"GET /associations/resources/{resourceId}":                       {filtered, ""},
	"GET /associations/resources/{resourceNamespace}/{resourceName}": {filtered, ""},
	"POST /associations:batchGet":                                    {filtered, `{"requests":[{"resourceId":"r1"}]}`},

	"POST /subjects/{subject}":                                  {read, `{"schema":$schema}`},
	"GET /subjects/{subject}/metadata":                          {read, "?key=k&value=v"},
	"GET /subjects/{subject}/versions":                          {read, ""},
	"GET /subjects/{subject}/versions/{version}":                {read, ""},
	"GET /subjects/{subject}/versions/{version}/schema":         {read, ""},
	"GET /subjects/{subject}/versions/{version}/referencedby":   {read, ""},
	"POST /compatibility/subjects/{subject}/versions":           {read, `{"schema":$next}`},
	"POST /compatibility/subjects/{subject}/versions/{version}": {read, `{"schema":$next}`},
	"GET /config/{subject}":                                     {read, ""},
	"GET /mode/{subject}":                                       {read, ""},
	"GET /associations/subjects/{subject}":                      {read, ""},

	"POST /subjects/{subject}/versions":                {change, `{"schema":$next}`},
	"POST /subjects/{subject}/versions/{version}/tags": {change, `{}`},
	"DELETE /subjects/{subject}":                       {change, ""},
	"DELETE /subjects/{subject}/versions/{version}":    {change, ""},
	"PUT /config":                                 {change, `{"compatibility":"NONE"}`},
	"DELETE /config":                              {change, ""},
	"PUT /config/{subject}":                       {change, `{"compatibility":"NONE"}`},
	"DELETE /config/{subject}":                    {change, ""},
	"PUT /mode":                                   {change, `{"mode":"READWRITE"}`},
	"DELETE /mode":                                {change, ""},
	"PUT /mode/{subject}":                         {change, `{"mode":"READWRITE"}`},
	"DELETE /mode/{subject}":                      {change, ""},
	"DELETE /contexts/{context}":                  {change, ""},
	"POST /associations":                          {change, `{$resource,"associations":[{"subject":$subject,"associationType":"key"}]}`},
	"PUT /associations/resources/{resourceId}":    {change, `{$resource,"associations":[{"subject":$subject,"associationType":"key"}]}`},
	"DELETE /associations/resources/{resourceId}": {change, ""},
	"POST /associations:batchMutate":              {change, `{"requests":[{$resource,"associations":[{"opType":"DELETE","associationType":"value"}]}]}`},
}

const (
	proposal      = `{"subject":$subject,"schema":{"schema":$next}}`
	topicResource = `"resource":{"id":"r1","namespace":"ns","name":"t1"}`
	keyOfTopic    = `{` + topicResource + `,"associations":[{"subject":$subject,"association_type":"key"}]}`
)

// methods has every method of package schemalog.v1. Each is also tried on its JSON routes.
var methods = map[string]entry{
	"GetServerInfo": {login, `{}`},

	"GetSchemaById":        {filtered, `{"id":1}`},
	"GetSchemaByGuid":      {filtered, `{"guid":$guid}`},
	"ListSchemas":          {filtered, `{}`},
	"ListHolders":          {filtered, `{"id":1}`},
	"ListSchemaIds":        {filtered, `{"guid":$guid}`},
	"Resolve":              {filtered, `{"ids":[1],"guids":[$guid],"subjects":[$subject]}`},
	"ListSubjects":         {filtered, `{}`},
	"ListContexts":         {filtered, `{}`},
	"BatchGetAssociations": {filtered, `{"requests":[{"resource":{"id":"r1"}}],"include_schemas":true}`},
	"Watch":                {filtered, `{"send_state":true}`},

	"ListVersions":          {read, `{"subject":$subject}`},
	"GetVersion":            {read, `{"subject":$subject,"version":1}`},
	"FindVersionByMetadata": {read, `{"subject":$subject,"properties":{"k":"v"}}`},
	"ListReferrers":         {read, `{"subject":$subject,"version":1}`},
	"Lookup":                {read, `{"subject":$subject,"schema":$schema}`},
	"Check":                 {read, `{"subject":$subject,"schema":$next}`},
	"DeclareReader":         {read, `{"subject":$subject,"schema":$next}`},
	"GetConfig":             {read, `{"subject":$subject}`},
	"GetMode":               {read, `{"subject":$subject}`},
	"ListAssociations":      {read, `{"subject":$subject}`},

	"Register":                {change, `{"subject":$subject,"schema":$next}`},
	"ModifyTags":              {change, `{"subject":$subject,"version":1}`},
	"DeleteVersion":           {change, `{"subject":$subject,"version":1}`},
	"DeleteSubject":           {change, `{"subject":$subject}`},
	"UpdateConfig":            {change, `{"subject":$subject,"config":{"compatibility":"NONE"}}`},
	"DeleteConfig":            {change, `{"subject":$subject}`},
	"SetMode":                 {change, `{"subject":$subject,"mode":"READWRITE"}`},
	"DeleteMode":              {change, `{"subject":$subject}`},
	"DeleteContext":           {change, `{"context":".orders"}`},
	"CreateAssociations":      {change, keyOfTopic},
	"UpsertAssociations":      {change, keyOfTopic},
	"DeleteAssociations":      {change, `{"resource_id":"r1"}`},
	"BatchMutateAssociations": {change, `{"requests":[{` + topicResource + `,"associations":[{"op_type":"DELETE","association_type":"value"}]}]}`},

	"Diff":            {read, `{"old":{"subject":$subject,"version":1},"new":{"text":{"schema":$next}}}`},
	"Assess":          {read, proposal},
	"Impact":          {read, proposal},
	"ListDependents":  {read, `{"subject":$subject}`},
	"GetMatrix":       {read, `{"subject":$subject}`},
	"GetHistory":      {read, `{"subject":$subject}`},
	"ExplainConfig":   {read, `{"subject":$subject}`},
	"ListViolations":  {read, `{"subject":$subject,"level":"FULL"}`},
	"FindReferences":  {filtered, `{"names":[{"name":"Order","referrer":"billing-value"}]}`},
	"Plan":            {read, `{"steps":[` + proposal + `]}`},
	"Apply":           {change, `{"steps":[` + proposal + `]}`},
	"PreviewRollback": {read, `{"subject":$subject,"to":1}`},
	"Rollback":        {change, `{"subject":$subject,"to":1}`},
	"ReleaseHolds":    {change, `{"subject":$subject}`},

	"GetUsage":    {read, `{"subject":$subject}`},
	"GetTimeline": {read, `{"subject":$subject}`},
	"ListAudit":   {change, `{}`},
	"GetStatus":   {change, `{}`},
	"Backup":      {change, `{}`},
}

// pages has every page and form of the console. All get the same parameters.
var pages = map[string]access{
	"GET /ui/":                   filtered,
	"GET /ui/cluster":            change,
	"GET /ui/subject":            read,
	"GET /ui/subject/versions":   read,
	"GET /ui/subject/diff":       read,
	"GET /ui/subject/grid":       read,
	"GET /ui/subject/references": read,
	"GET /ui/subject/usage":      read,
	"GET /ui/subject/timeline":   read,
	"GET /ui/subject/settings":   read,
	"GET /ui/try":                read,
	"POST /ui/try":               read,
	"GET /ui/level":              read,
	"GET /ui/rollback":           read,
	"GET /ui/release":            read,
	"GET /ui/delete":             read,
	"POST /ui/register":          change,
	"POST /ui/level":             change,
	"POST /ui/rollback":          change,
	"POST /ui/release":           change,
	"POST /ui/delete":            change,
}
