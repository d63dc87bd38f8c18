package health

import (
	"fmt"
	"strings"

	"nightwheel/pipeline/history"
	"nightwheel/pipeline/sys/words"
)

// Text is the page's grid for a terminal, with each night's result below it.
func Text(ns history.Nights) string {
	var text strings.Builder
	rows := append([]row{{Job: "the night"}}, rowsOf(ns)...)
	longest, months, days := 0, "", ""
	for _, r := range rows {
		longest = max(longest, len(r.Job))
	}
	for i, n := range ns {
		rows[0].States = append(rows[0].States, n.State())
		months += fmt.Sprintf("%3s", words.When(i == 0 || n.Date[:7] != ns[i-1].Date[:7], n.Date[5:7]))
		days += " " + n.Date[8:]
	}
	write := func(label, cells string) {
		text.WriteString(strings.TrimRight(fmt.Sprintf("%-*s %s", longest, label, cells), " ") + "\n")
	}
	write("month", months)
	write("day", days)
	for _, r := range rows {
		var cells string
		for _, state := range r.States {
			cells += "  " + state.Mark()
		}
		write(line(r.Job), cells)
	}

	var legend []string
	for _, state := range (page{}).Legend() {
		legend = append(legend, state.Mark()+" "+string(state))
	}
	text.WriteString("\n" + strings.Join(legend, "   ") + "\n\n")
	for _, n := range ns {
		said := words.Join(": ", n.Result(), n.Cause, words.Prefixed("accepted worse metrics, ", n.Accepted()))
		fmt.Fprintf(&text, "%s  %.7s  %s\n", n.Date, line(n.Commit), line(said))
	}
	return text.String()
}
