# Turns the text of one --help into roff.

function escaped(text,    parts, count, i, result) {
	count = split(text, parts, /\\/)
	for (i = 1; i <= count; i++)
		result = result (i > 1 ? "\\e" : "") parts[i]
	gsub(/-/, "\\-", result)
	gsub(/'/, "\\(aq", result)
	return result ~ /^\./ ? "\\&" result : result
}

function enter(block) {
	if (block == current)
		return
	if (current == "literal")
		print ".EE"
	if (block == "literal" || block == "prose")
		print ".PP"
	if (block == "literal")
		print ".EX"
	current = block
}

function paragraph(text,    words, count, i, line) {
	count = split(text, words, " ")
	for (i = 1; i <= count; i++) {
		if (length(escaped(line " " words[i])) > 78) {
			print escaped(line)
			line = ""
		}
		line = line (line == "" ? "" : " ") words[i]
	}
	print escaped(line)
}

function trimmed(text) {
	sub(/^ +/, "", text)
	return text
}

/^$/ { enter(""); next }
/^Usage: / { enter("literal"); print escaped(substr($0, 8)); next }
/^Examples?(,.*)?:$/ { enter("prose"); paragraph($0); examples = 1; next }
examples { enter("literal"); print escaped($0); next }
current == "literal" && /^       / { print escaped(trimmed($0)); next }
current == "list" && /^        / { paragraph($0); next }
/^  / {
	enter("list")
	line = trimmed($0)
	gap = index(line, "  ")
	print ".TP"
	print "\\fB" escaped(gap ? substr(line, 1, gap - 1) : line) "\\fR"
	if (gap)
		paragraph(substr(line, gap))
	next
}
{ enter("prose"); paragraph($0) }
END { enter("") }
