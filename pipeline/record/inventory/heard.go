package inventory

import "time"

// State is what a listener knows of the nights: how the one at that commit ended.
type State struct {
	Red    bool      `json:"red,omitempty"`
	Commit string    `json:"commit,omitempty"`
	At     time.Time `json:"at"`
}

// Heard has each listener's State. Nights hand it on, so that a message which was lost is sent on the next.
type Heard map[string]State

// Add takes the states that are later than its own.
func (h Heard) Add(other Heard) {
	for listener, state := range other {
		if own, known := h[listener]; !known || state.At.After(own.At) {
			h[listener] = state
		}
	}
}
