package sql

// Split cuts a script into its statements, at each semicolon that is not in a string or a comment.
func Split(script string) ([]string, error) {
	var statements []string
	l, start := lexer{text: script}, -1
	for {
		t, err := l.next()
		if err != nil {
			return nil, err
		}
		ends := t.kind == endToken || t.is(";")
		if !ends && start < 0 {
			start = t.pos
		} else if ends && start >= 0 {
			statements, start = append(statements, script[start:t.pos]), -1
		}
		if t.kind == endToken {
			return statements, nil
		}
	}
}
