// Package policy holds every number that a plan depends on: the operator's arguments, and the tuned constants.
package policy

import "github.com/gpuqueue/gpuqueue/plugin/framework"

// Step is the grain of time. Decay, ages and estimates move once a step, so a plan stays as it is in between.
const Step = 10 * framework.Minute

// StepOf returns the start of the step that a moment is in.
func StepOf(t framework.Seconds) framework.Seconds { return t - t%Step }

// Policy is never changed once a planner has it.
type Policy struct {
	Arguments
	Order     Order
	RunTimes  RunTimes
	Holds     Holds
	Domains   Domains
	Pauses    Pauses
	Victims   Victims
	Forecasts Forecasts
}

// Arguments are the operator's. docs/scheduling.md has their meanings.
type Arguments struct {
	Observe                                                              bool
	HalfLife, HoldAfter, HoldLimit, MinRunTime, StartTimeout, StaleAfter framework.Seconds
	Lending                                                              float64
	EvictionsPerHour, MaxMoves                                           int
	ReclaimShare, EvictBorrowers                                         bool
}

// Order has the constants of a job's urgency, which is what its waiting costs for each hour that it would run.
type Order struct {
	// SizeDoubles is the GPUs at which a job's waiting costs twice that of a very small job.
	SizeDoubles float64
	// SpareCost is what the waiting of a pod beyond its job's minimum costs, against that of a job.
	SpareCost float64
	// Urgency is the cost over expected hours to the power HoursPower. Hours count as at most LongestHours, and ShortestHours is added.
	HoursPower, LongestHours, ShortestHours float64
	// The cost doubles at AgeDoubles hours of waiting plus RecordPart of the longest wait that there has lately been, and grows by the
	// power AgePower. That record halves in RecordFades hours. A job ages slower by Served while similar jobs start.
	AgeDoubles, RecordPart, AgePower, RecordFades, Served float64
	// Age does not count for queues over their shares while one waits that has lately had less than Neglect of its own.
	Neglect float64
	// The cost grows e-fold with the square of the times, over Drains, that a job's hold has stood for as long as its nodes should take
	// to drain, plus DrainSlack hours.
	Drains, DrainSlack float64
	// No priority goes before a job once no similar one has started for StarvedHours. Those count by the part of the cluster that later jobs
	// have taken, squared.
	StarvedHours float64
	// The cost is divided by LeastUse + use / share. Use is PastPart history, and the rest what runs now. That counts to the power
	// QueuePower for a queue, and within it UserPower for a user.
	LeastUse, PastPart, QueuePower, UserPower float64
	// The index grows e-fold with the square of a queue's credit over CreditHours, or of a user's over UserCreditHours.
	// Credit is the hours spent below FairEnough of a fair part. Above that part it falls, by at most Repaying an hour. It counts
	// only for a job of which the part Fitting stays below that, and Idle times over for one pod while nothing else runs.
	CreditHours, UserCreditHours, FairEnough, Repaying, Fitting, Idle float64
	CreditHalfLife                                                    framework.Seconds
}

// RunTimes has the constants by which run times are learned.
type RunTimes struct {
	// Keep is what earlier runs still count for after each new one.
	Keep float64
	// The runs of a user count as CohortPrior runs of each cohort, those of the cluster as UserPrior of each user, and a
	// wide guess as ClusterPrior of the cluster.
	CohortPrior, UserPrior, ClusterPrior float64
	// LimitPrior is how far the user's other runs count against a declared limit, from 0 to 1.
	LimitPrior float64
	// A batch is the jobs of a cohort that came in one BatchSpan. The cohort's runs count as BatchPrior of its own, and each of its own
	// that still runs as BatchSurvivor.
	BatchSpan                 framework.Seconds
	BatchPrior, BatchSurvivor float64
	// Bands is into how many bands batches fall for each doubling of their expected run times.
	Bands float64
	// Outliving is the part of similar jobs that run past a running job's expected end.
	Outliving float64
}

// Holds has the constants of holding and lending.
type Holds struct {
	// Tries is how many waiting jobs a plan considers for the hold on each kind of node.
	Tries int
	// Beside a hold whose start is at least Distant away, a smaller job that has waited for that long gets one too.
	Distant framework.Seconds
	// DeclaredLending multiplies Arguments.Lending where the jobs in a hold's way have time limits, unless the borrower is expected to
	// use less than Early of its own.
	DeclaredLending, Early float64
	// A hold whose nodes jobs of higher priority have taken for Outranked binds those too, unless they have a backlog.
	Outranked framework.Seconds
	// Loyalty is how much sooner another node must drain to replace one that is held.
	Loyalty float64
	// A borrower may be expected to overrun by Arguments.Lending times the time to drain plus LendingSlack hours. That time counts less
	// by Slipping times the time for which the hold has stood, so that no stream of borrowers puts it off for ever.
	LendingSlack, Slipping float64
	// One with lesser rights gets LesserLending of that, counted from LesserPart of the way to the hold's start.
	LesserLending, LesserPart float64
}

// Domains has the constants that keep gangs close together where no limit says so.
type Domains struct {
	// A gang waits for a narrower domain for RunPart of its run time, up to MostHours. The domain is held for it if that is
	// expected within Doubt times as long.
	RunPart, MostHours, Doubt float64
	// One that has been in line waits for WaitPart of that time more, up to MostForWait, also if none is expected.
	WaitPart    float64
	MostForWait framework.Seconds
}

// Pauses has the constants of pausing.
type Pauses struct {
	// A job is safe for Rest times as long as it has been paused.
	Rest float64
	// A paused job's urgency grows e-fold with the square of the hours for which it has stood, over ReturnHours.
	ReturnHours float64
	// A job is taken to need Startup before it works, and so before its checkpoints begin. Since a pause just before one would lose
	// all the work since the last, that is at least StartupPart of the time between them, up to LongestStartup.
	Startup, LongestStartup framework.Seconds
	StartupPart             float64
	// LeastLoan is the shortest time for which held nodes are lent to a job that would have to be paused for them.
	LeastLoan framework.Seconds
	// A claimant must be Ratio times more urgent than its victims, or more urgent and by their time limits Ratio times shorter. Unless it
	// is larger, it must be expected to run for at most Shorter of the time that they have left.
	Ratio, Shorter float64
	// The victims' cost of Restart and of their unsaved work must be under Budget times the claimant's cost of Grant
	// and of its wait.
	Restart, Grant framework.Seconds
	Budget         float64
	// Hurry multiplies the claimant's cost of waiting for its victims' next checkpoints.
	Hurry float64
}

// Victims has the constants that keep evictions in proportion.
type Victims struct {
	// A claim waits, for at most NearWait, for victims that lose FarCheaper times less, if that saves at least WorthWaiting GPU-hours
	// and FarCheaper times what it idles. It waits twice as long where its victims would lose Disproportion times what that idles.
	NearWait                                framework.Seconds
	FarCheaper, WorthWaiting, Disproportion float64
	// A job that has SmallClaims times lost much work to claimants of at most half its size is safe from those that are expected to do
	// OutOfProportion times less than it would lose.
	SmallClaims     int
	OutOfProportion float64
	// NoReturn is how long a queue that has lost a job to another may not reclaim from it.
	NoReturn framework.Seconds
}

// Forecasts has the constants of expected starts.
type Forecasts struct {
	// A forecast has so many rollouts, or for a large cluster as few as FewestRollouts.
	Rollouts, FewestRollouts int
	// Each may spend LeastWork, and WorkForEach waiting job, and all together MostWork. A unit is about one job's start.
	LeastWork, WorkForEach, MostWork int
	// A rollout moves on by at least the time that it has covered, over Grain.
	Grain framework.Seconds
	// The jobs of the last Window come again, in a round of at least LeastSpan.
	Window, LeastSpan framework.Seconds
	// Beyond Rush of the cluster's time, they bring no more work than MostLoad of what it can do.
	Rush     framework.Seconds
	MostLoad float64
	// Together is how far the run times of one batch go together, from 0 to 1.
	Together float64
	// Corrections are added to the logarithms of the three percentiles, and each outcome moves them by up to Learning. With no
	// history, the range is wider by Unknown at each end.
	Corrections       [3]float64
	Learning, Unknown float64
	// Nodes that are ordered come after about Boot with the chance Supply, and otherwise Delay later.
	Supply      float64
	Boot, Delay framework.Seconds
}

// Default returns the policy with no arguments. docs/scheduling.md says how its constants were chosen.
func Default() Policy {
	return Policy{
		Arguments: Arguments{
			HalfLife: framework.Day, HoldLimit: 12 * framework.Hour, MinRunTime: 10 * framework.Minute, StartTimeout: 5 * framework.Minute,
			StaleAfter: 10 * framework.Minute, Lending: 0.42, EvictionsPerHour: 600,
		},
		Order: Order{
			SizeDoubles: 12, SpareCost: 0.01, HoursPower: 2.8, LongestHours: 13, ShortestHours: 0.062,
			AgeDoubles: 5.6, RecordPart: 0.29, AgePower: 5.3, RecordFades: 59, Served: 0.21, Neglect: 0.35,
			Drains: 1, DrainSlack: 0.68, StarvedHours: 40,
			LeastUse: 0.0001, PastPart: 0.64, QueuePower: 0.51, UserPower: 0.83,
			CreditHours: 6.3, UserCreditHours: 3.5, FairEnough: 0.88, Repaying: 0.23, Fitting: 0.87, Idle: 9.3, CreditHalfLife: 90 * framework.Minute,
		},
		RunTimes: RunTimes{
			Keep: 0.999, CohortPrior: 0.7, UserPrior: 1.4, ClusterPrior: 0.34, LimitPrior: 0.24,
			BatchSpan: framework.Seconds(1000), BatchPrior: 0.91, BatchSurvivor: 4, Bands: 2, Outliving: 0.2,
		},
		Holds: Holds{
			Tries: 2, Distant: 140 * framework.Minute, Outranked: 3 * framework.Hour, Loyalty: 1.7,
			DeclaredLending: 0.11, Early: 0.54, LendingSlack: 0.67, Slipping: 1, LesserLending: 0.1, LesserPart: 0.5,
		},
		Domains: Domains{RunPart: 0.1, MostHours: 2, Doubt: 3, WaitPart: 1, MostForWait: 30 * framework.Minute},
		Pauses: Pauses{
			Rest: 1, ReturnHours: 5, Startup: 3 * framework.Minute, LongestStartup: 15 * framework.Minute, StartupPart: 0.18, LeastLoan: 30 * framework.Minute,
			Ratio: 4, Shorter: 0.8, Restart: 6 * framework.Minute, Grant: 15 * framework.Minute, Hurry: 0.3, Budget: 1,
		},
		Forecasts: Forecasts{
			Rollouts: 8, FewestRollouts: 4, LeastWork: 3000, WorkForEach: 10, MostWork: 1_200_000, Grain: 500,
			Window: 2 * framework.Day, LeastSpan: 6 * framework.Hour, Rush: 12 * framework.Hour, MostLoad: 1,
			Together: 0.5, Supply: 0.9, Boot: 5 * framework.Minute, Delay: 15 * framework.Minute,
			Corrections: [3]float64{-0.15, 0.1, 0.45}, Learning: 0.015, Unknown: 0.5,
		},
		Victims: Victims{
			NearWait: 30 * framework.Minute, FarCheaper: 4, WorthWaiting: 24, Disproportion: 100, SmallClaims: 2, OutOfProportion: 10, NoReturn: 30 * framework.Minute,
		},
	}
}
