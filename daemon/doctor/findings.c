#include "doctor/findings.h"

#include <stdarg.h>

#include "base/text.h"

enum { INDENT = 21, WIDTH = 80 };

void findings_release(struct findings *findings)
{
	vector_for_each (finding, findings) {
		free(finding->text);
		free(finding->fix);
	}
	free(findings->items);
	*findings = (struct findings){};
}

static __attribute__((format(printf, 1, 0))) char *printable(const char *format, va_list arguments)
{
	char text[2048];
	vsnprintf(text, sizeof(text), format, arguments);
	text_make_printable(text, true);
	return xstrdup(text);
}

void findings_add(struct findings *findings, enum verdict verdict, const char *subject,
		  const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vector_push(findings, (struct finding){ verdict, subject, printable(format, arguments) });
	va_end(arguments);
}

void findings_fix(struct findings *findings, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	findings->items[findings->count - 1].fix = printable(format, arguments);
	va_end(arguments);
}

void findings_add_error(struct findings *findings, enum verdict verdict, const char *subject,
			const char *message)
{
	int length = strcspn(message, "\n");
	findings_add(findings, verdict, subject, "%.*s", length, message);
	if (message[length])
		findings_fix(findings, "%s", message + length + 1);
}

enum verdict findings_worst(const struct findings *findings)
{
	enum verdict worst = VERDICT_OK;
	vector_for_each (finding, findings)
		if (finding->verdict > worst)
			worst = finding->verdict;
	return worst;
}

/* A command in backquotes counts as one word, so that it can be copied from one line. */
static int word_length(const char *text)
{
	int length = 0;
	for (bool quoted = false; text[length]; length++) {
		quoted ^= text[length] == '`';
		if (text[length] == '\n' || (text[length] == ' ' && !quoted))
			break;
	}
	return length;
}

static void print_wrapped(FILE *out, int column, const char *text)
{
	for (const char *word = text; *word; word += strspn(word, " \n")) {
		int length = word_length(word);
		if (word != text && column + 1 + length > WIDTH) {
			fprintf(out, "\n%*s", INDENT, "");
			column = INDENT;
		} else if (word != text) {
			column += fprintf(out, " ");
		}
		column += fprintf(out, "%.*s", length, word);
		word += length;
	}
	fputc('\n', out);
}

void findings_print(const struct findings *findings, FILE *out)
{
	static const char *const verdicts[] = { "ok", "note", "warning", "problem" };
	vector_for_each (finding, findings) {
		fprintf(out, "%-9s%-*s", verdicts[finding->verdict], INDENT - 9, finding->subject);
		print_wrapped(out, INDENT, finding->text);
		if (finding->fix)
			print_wrapped(out, fprintf(out, "%*sFix: ", INDENT, ""), finding->fix);
	}
}
