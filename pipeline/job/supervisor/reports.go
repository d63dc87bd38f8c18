package supervisor

// Report is a JUnit file as a command wrote it.
type Report struct {
	Path string
	// Globs are those that match it.
	Globs []string
	Data  []byte
	// Problem says why it could not be sent.
	Problem string
}

// IgnoreReports keeps the files that match the globs now out of Reports, until they are written again.
// Like Put, it does not wait for an answer.
func (c *Conn) IgnoreReports(globs []string) { c.send(message{Op: "ignore_reports", Args: globs}) }

// Reports hands take each file that matches the globs and has been written since the last call.
// An error means that the rank is lost.
func (c *Conn) Reports(globs []string, take func(Report)) error {
	c.send(message{Op: "reports", Args: globs})
	var data []byte
	_, err := c.await(func(m message) error {
		if data = append(data, m.Data...); m.Op == "report" {
			take(Report{Path: m.Path, Globs: m.Args, Data: data, Problem: m.Text})
			data = nil
		}
		return nil
	})
	return err
}
