package planning

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/utils/ptr"

	"github.com/gpuqueue/gpuqueue/sim/internal/engine"
	"github.com/gpuqueue/gpuqueue/sim/internal/model"
	"github.com/gpuqueue/gpuqueue/sim/result"
)

// Question asks for the cheapest setting of the axes that meets every goal.
type Question struct {
	Axes  []Axis
	Goals []Goal
	// Seeds has one seed or more. A setting must meet the goals under each.
	Seeds []uint64
	// Detailed asks for [Plan.Detail].
	Detailed bool
	// Compile returns the scenario with "path=value" overrides, and Run simulates it. Run is called concurrently.
	Compile func(overrides ...string) (*model.Scenario, error)
	Run     func(context.Context, *model.Scenario, engine.Options) (*result.Result, error)
}

// Plan is the answer to a question.
type Plan struct {
	Name string `json:"name"`
	// Vary has each axis's path, and Settings counts the combinations of their values.
	Vary     []string `json:"vary"`
	Settings int      `json:"settings"`
	Seeds    int      `json:"seeds"`
	Goals    []Goal   `json:"goals"`
	// AsWritten is the price with nothing varied. It is nil if the scenario is valid only once something is.
	AsWritten *Price `json:"asWritten,omitempty"`
	// Best is nil if no setting that was tried meets the goals. Closest and Blockers are set only then.
	Best     *Point    `json:"best"`
	Closest  *Point    `json:"closest,omitempty"`
	Blockers []Blocker `json:"blockers,omitempty"`
	// Points has every setting that was tried, in the order that the values were written.
	Points []*Point `json:"points"`
	// Detail is a run of the chosen setting, with a timeline. It may be nil unless the question asked for it.
	Detail *result.Result `json:"-"`
}

// Point is one setting, and how it fared.
type Point struct {
	// Values has a value for each of [Plan.Vary].
	Values []string `json:"values"`
	Price
	Met bool `json:"met"`
	// Goals has a measure for each of [Plan.Goals], under the seed that is worst for it.
	Goals []Measure `json:"goals"`
	// Summary and Warnings are the first seed's.
	Summary  result.Figures `json:"summary"`
	Warnings []string       `json:"warnings,omitempty"`

	setting setting
}

// Overrides returns a point's setting as "path=value" strings.
func (p *Plan) Overrides(point *Point) []string {
	overrides := make([]string, len(p.Vary))
	for a, path := range p.Vary {
		overrides[a] = path + "=" + point.Values[a]
	}
	return overrides
}

// Answer searches for the cheapest setting, on all cores.
func (q Question) Answer(ctx context.Context) (*Plan, error) {
	g, err := newGrid(q.Axes)
	if err != nil {
		return nil, err
	}
	p := &Plan{Settings: g.size, Seeds: len(q.Seeds), Goals: q.Goals}
	for _, axis := range q.Axes {
		p.Vary = append(p.Vary, axis.Path)
	}
	compile := func(at setting) (*model.Scenario, error) {
		return q.Compile(p.Overrides(&Point{Values: g.values(at)})...)
	}
	if p.Name, err = q.check(compile); err != nil {
		return nil, err
	}
	if scenario, err := q.Compile(); err == nil {
		p.AsWritten = ptr.To(priceOf(scenario))
	}
	s := search{grid: g, goals: q.Goals,
		price: func(at setting) (Price, error) {
			scenario, err := compile(at)
			if err != nil {
				return Price{}, err
			}
			return priceOf(scenario), nil
		},
		try: func(settings []setting) ([]*Point, error) { return q.try(ctx, g, settings, compile) },
	}
	if err := s.run(); err != nil {
		return nil, err
	}
	p.Best, p.Points = s.best, s.points()
	if p.Best == nil {
		p.Closest = s.closest()
	} else if !q.Detailed {
		return p, nil
	}
	scenario, err := compile(p.Chosen().setting)
	if err != nil {
		return nil, err
	}
	if p.Detail, err = q.Run(ctx, scenario, engine.Options{Seed: q.Seeds[0], Timeline: true}); err != nil {
		return nil, err
	}
	p.Blockers = blockers(p, run{scenario, p.Detail})
	return p, nil
}

// check refuses goals that do not suit the scenario, and returns the scenario's name.
func (q Question) check(compile func(setting) (*model.Scenario, error)) (string, error) {
	scenario, err := compile(0)
	if err != nil {
		return "", err
	}
	for _, goal := range q.Goals {
		if err := goal.check(scenario); err != nil {
			return "", err
		}
	}
	return scenario.Name, nil
}

func (q Question) try(ctx context.Context, g grid, settings []setting, compile func(setting) (*model.Scenario, error)) ([]*Point, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	bySeed := make([][]*Point, len(settings))
	for i, at := range settings {
		bySeed[i] = make([]*Point, len(q.Seeds))
		for k, seed := range q.Seeds {
			group.Go(func() error {
				scenario, err := compile(at)
				if err != nil {
					return err
				}
				r, err := q.Run(ctx, scenario, engine.Options{Seed: seed})
				if err != nil {
					return err
				}
				point := &Point{setting: at, Values: g.values(at), Price: priceOf(scenario), Summary: r.Summary.Figures,
					Warnings: slices.Concat(r.Findings, r.Warnings)}
				for _, goal := range q.Goals {
					point.Goals = append(point.Goals, run{scenario, r}.measure(goal))
				}
				bySeed[i][k] = point
				return nil
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	points := make([]*Point, len(settings))
	for i, seeds := range bySeed {
		points[i] = q.worst(seeds)
	}
	return points, nil
}

// worst merges one setting's points under several seeds.
func (q Question) worst(seeds []*Point) *Point {
	point := seeds[0]
	for g, goal := range q.Goals {
		point.Goals[g] = slices.MaxFunc(seeds, func(a, b *Point) int { return goal.worse(a.Goals[g], b.Goals[g]) }).Goals[g]
	}
	point.Met = !slices.ContainsFunc(point.Goals, func(m Measure) bool { return !m.Met })
	return point
}

// Relapses returns the points that differ from the best in one value, cost more, and yet miss a goal that a larger
// cluster should help. They show that the best meets the goal by luck as much as by size.
func (p *Plan) Relapses() []*Point {
	var relapses []*Point
	for _, point := range p.Points {
		differences, relapsed := 0, false
		for a, value := range point.Values {
			if value != p.Best.Values[a] {
				differences++
			}
		}
		for g, measure := range point.Goals {
			relapsed = relapsed || !measure.Met && p.Goals[g].wantsMore()
		}
		if relapsed && differences == 1 && point.compare(p.Best.Price) > 0 {
			relapses = append(relapses, point)
		}
	}
	return relapses
}

// Chosen returns the best point, or the closest if none meets the goals.
func (p *Plan) Chosen() *Point { return cmp.Or(p.Best, p.Closest) }
