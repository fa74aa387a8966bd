# Collapses the output of `perf script -F comm,ip,sym,dso`, spelling frames as flamed does.
BEGIN { RS = ""; FS = "\n" }
{
	stack = ""
	for (i = 2; i <= NF; i++) {
		frame = $i
		sub(/^[ \t]*[0-9a-f]+ /, "", frame)
		at = match(frame, / \([^(]*\)$/)
		file = substr(frame, at + 2, length(frame) - at - 2)
		frame = substr(frame, 1, at - 1)
		sub(/.*\//, "", file)
		if (file == "[kernel.kallsyms]")
			frame = frame "_[k]"
		else if (frame == "[unknown]")
			frame = "[" file "+0x0]"
		stack = ";" frame stack
	}
	sub(/ +$/, "", $1)
	counts[$1 stack]++
}
END { for (stack in counts) print stack, counts[stack] }
