package trace

import (
	"fmt"
	"strings"
	"time"

	"github.com/gpuqueue/gpuqueue/internal/suggest"
)

// DateOrder says how to read a date such as 03/04/2026. It is empty where that is not known.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dayFirst"
	MonthFirst DateOrder = "monthFirst"
)

// UnmarshalText accepts the name of an order.
func (o *DateOrder) UnmarshalText(text []byte) error {
	if *o = DateOrder(text); *o != DayFirst && *o != MonthFirst {
		return fmt.Errorf("no order of dates %s%s", suggest.Quote(string(text)), suggest.Hint(string(text), []string{string(DayFirst), string(MonthFirst)}))
	}
	return nil
}

// Dates that are written as one number.
const compactLayout, compactMinutes, compactDay = "20060102150405", "200601021504", "20060102"

var (
	plainLayouts = append(withClocks(
		"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
		"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006", "Monday, January 2, 2006",
	), time.ANSIC, "Mon Jan _2 15:04:05 UTC 2006", compactLayout, compactMinutes, "20060102T150405Z0700", "20060102T150405")
	dayFirstLayouts   = withClocks("2/1/2006", "2-1-2006", "2/1/06")
	monthFirstLayouts = withClocks("1/2/2006", "1-2-2006", "1/2/06")
)

// withClocks returns each layout of a day alone, and with each way to add a time and a zone.
func withClocks(days ...string) (layouts []string) {
	for _, day := range days {
		layouts = append(layouts, day)
		for _, clock := range []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM", ", 15:04:05", ", 3:04:05 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 MST"} {
				layouts = append(layouts, day+clock+zone)
			}
		}
	}
	return layouts
}

// parseDate returns the date and the first layout that reads it, which is empty if none does. A date with no zone is
// taken as UTC.
func parseDate(text string, layouts []string) (time.Time, string) {
	for _, layout := range layouts {
		if date, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return date, layout
		}
	}
	return time.Time{}, ""
}

func (n *Notation) date(text string) (float64, error) {
	var dayFirst, monthFirst time.Time
	var dayLayout, monthLayout string
	upper := strings.ToUpper(text)
	if n.Dates != MonthFirst {
		dayFirst, dayLayout = parseDate(upper, dayFirstLayouts)
	}
	if n.Dates != DayFirst {
		monthFirst, monthLayout = parseDate(upper, monthFirstLayouts)
	}
	date := dayFirst
	switch {
	case dayLayout != "" && monthLayout != "":
		if !dayFirst.Equal(monthFirst) {
			n.unsureOfDates = true
			return 0, fmt.Errorf("%s is %w: it could be %s or %s; set the option dates to %s or %s, or write dates like 2026-03-04", suggest.Quote(text), ErrAmbiguous,
				dayFirst.Format("2 January"), monthFirst.Format("2 January"), DayFirst, MonthFirst)
		}
	case dayLayout != "":
		n.Dates, n.layout = DayFirst, dayLayout
	case monthLayout != "":
		n.Dates, n.layout, date = MonthFirst, monthLayout, monthFirst
	default:
		if date, n.layout = parseDate(upper, plainLayouts); n.layout == "" {
			return 0, fmt.Errorf("%s is not a time or a date like the file's others; write it like 90, 1h30m or 2026-03-04 05:06:07", suggest.Quote(text))
		}
	}
	return float64(date.Unix()), nil
}
