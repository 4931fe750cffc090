// Package framework is what a scheduler plugin sees of its host. The simulator and the adapter inside Volcano's
// scheduler both implement [Session], so a plugin cannot tell which one it is in.
//
// The host owns every [Job], [Task], [Node] and [Queue]. A plugin reads them and never writes them, does no I/O, and
// takes the time from [Session.Now].
package framework
