package bisect

import "slices"

type verdict string

const (
	good    verdict = "good"
	bad     verdict = "bad"
	skipped verdict = "skipped"
	// different is a failure, but not the one that is looked for.
	different verdict = "another failure"
)

// or gives what a different failure counts as, and any other verdict as it is.
func (v verdict) or(otherwise verdict) verdict {
	if v == different {
		return otherwise
	}
	return v
}

// course is what lies between a good thing and a bad one.
type course[T comparable] struct {
	// between lists what may be the first bad one, with the given one among them. Those that halve them best come first.
	between func(good []T, bad T) ([]T, error)
	try     func(T) (verdict, error)
	// cheap, if set, says which cost less to try.
	cheap func(T) bool
}

// narrow gives the first bad one, or if some could not be judged, all that may be it.
func (c course[T]) narrow(goods []T, badEnd T) ([]T, error) {
	unjudged, inARow := map[T]bool{}, 0
	for {
		suspects, err := c.between(goods, badEnd)
		open := slices.DeleteFunc(slices.Clone(suspects), func(t T) bool { return t == badEnd || unjudged[t] })
		if err != nil || len(open) == 0 {
			return suspects, err
		}
		// What cannot be judged comes in runs, so each miss leads further from the middle.
		next := open[min(1<<min(inARow, 20)-1, len(open)-1)]
		if middle := open[:(len(open)+1)/2]; c.cheap != nil {
			if i := slices.IndexFunc(middle, c.cheap); i >= 0 {
				next = middle[i]
			}
		}
		v, err := c.try(next)
		switch {
		case err != nil:
			return nil, err
		case v == good:
			goods, inARow = append(goods, next), 0
		case v == bad:
			badEnd, inARow = next, 0
		default:
			unjudged[next] = true
			inARow++
		}
	}
}

// inLine is a course's between for the numbers of a list.
func inLine(goods []int, bad int) (between []int, _ error) {
	from := slices.Max(goods)
	for i := from + 1; i <= bad; i++ {
		between = append(between, i)
	}
	slices.SortStableFunc(between, func(a, b int) int { return min(b-from, bad-b) - min(a-from, bad-a) })
	return between, nil
}
