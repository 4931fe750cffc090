// Package dispatch is what a launcher needs to run jobs on a cluster under Volcano.
//
// Offline, a [Spec] builds a Volcano Job, a [Profile] holds a site's defaults for many jobs, and a [Template] fills in
// a manifest of the user's own. Online, a [Client] ships code, submits jobs, waits for them and reads their logs.
// Package workload gives one view of the four kinds of job that the client handles.
package dispatch
