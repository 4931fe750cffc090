// Command sim replays GPU jobs through a Volcano scheduler, offline.
package main

import "github.com/gpuqueue/gpuqueue/sim/cli"

func main() { cli.Main() }
