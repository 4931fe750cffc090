package plan

// chance is what a form's jobs could get from a turn, whatever their queue, while the fleet has this version.
type chance struct {
	version, serial int
	// fit is true if its GPUs are free, and unheld if they were before this plan held any.
	fit, unheld bool
	// hold is true if no job has nodes held where it could run.
	hold bool
	// always is true if it needs no room: the host places it, or an autoscaler adds some.
	always bool
}

func (p *Planner) chanceOf(f *form) *chance {
	c := &f.chance
	if c.version != p.version {
		free := f.mightFit(p.fleet)
		if c.serial != p.serial || len(p.holds) == 0 {
			c.unheld = free
		}
		c.version, c.serial, c.fit = p.version, p.serial, free && f.noRoomIn != p.serial
		c.hold = f.shape.Unplannable == "" && !overlap(p.heldPools, f.pools)
		c.always = f.growable >= 0 || p.unplanned(f)
	}
	return c
}

func (p *Planner) hasChance(c *class) bool { return p.laneHasChance(c.lane, c) }

// laneHasChance reports whether a turn could be of use to the class, or with none to any class of the lane.
func (p *Planner) laneHasChance(ln *lane, c *class) bool {
	chance, due := p.chanceOf(ln.form), ln.firstDue
	if c != nil {
		due = c.due
	}
	return chance.fit || chance.always || chance.hold && p.mayHold(ln, due) || chance.unheld && p.mightBorrow(ln, c) ||
		p.mayClaim(ln.queue, ln.priority)
}
