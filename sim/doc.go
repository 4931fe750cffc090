// Package sim plays a GPU cluster under Volcano on a virtual clock.
//
// [Load] reads a scenario and [Run] plays it to its end. [NewCluster] hands out a dispatch client for one instead, so
// that a launcher can be tested without a cluster.
package sim
