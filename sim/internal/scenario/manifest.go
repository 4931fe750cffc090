package scenario

import (
	"github.com/gpuqueue/gpuqueue/internal/yamlfile"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
)

type manifest struct{}

func (d *demand) manifestJobs(at yamlfile.Node, _ Job) []model.Job {
	d.failf(at.Get("manifest"), "manifests are not supported")
	return nil
}
