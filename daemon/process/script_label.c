#include <stdio.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/text.h"
#include "process/labels.h"

/*
 * How an interpreter's command line leads up to the script. Arguments may hold secrets, so where
 * that is in doubt there is no label.
 */
struct interpreter {
	const char *names; /* of the executable, less its version; each between spaces */
	const char *valued; /* letters of options whose value may be the next word */
	const char *attached; /* letters whose value, if any, is the rest of the word */
	const char *inline_code; /* letters of options that take the script's place */
	const char *module; /* letters of options whose value is the script */
	const char *long_valued, *long_module; /* each between spaces */
	const char *long_plain; /* options known to take no value; NULL for all others */
};

static const struct interpreter interpreters[] = {
	{ " python pypy ", "WXQ", "", "c", "m", " --check-hash-based-pycs ", "" },
	{ " node nodejs ", "rC", "", "ep", "",
	  " --require --import --loader --experimental-loader --conditions --title --env-file ", "",
	  " --perf-basic-prof --perf-basic-prof-only-functions --perf-prof --inspect --inspect-brk"
	  " --interpreted-frames-native-stack --enable-source-maps --expose-gc --expose-internals"
	  " --use-strict --watch --harmony --jitless --abort-on-uncaught-exception --use-openssl-ca"
	  " --preserve-symlinks --preserve-symlinks-main --trace-warnings --trace-deprecation"
	  " --trace-gc --experimental-modules --experimental-vm-modules --optimize-for-size " },
	{ " java ", NULL, NULL, NULL, NULL,
	  " -cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules"
	  " --add-opens --add-exports --add-reads --patch-module --limit-modules --source"
	  " --enable-native-access ",
	  " -jar -m --module " },
	{ " ruby ", "IrCE", "0FKWix", "e", "", " --encoding --enable --disable ", "" },
	{ " perl ", "I", "0CDFMVdimx", "eE", "", "", "" },
	{ " php ", "cdzt", "", "rBREaS", "fF", " --define --php-ini ", " --file ", " " },
	{ " lua luajit ", "lj", "O", "e", "", "", "" },
	{ " sh bash dash ash ksh zsh ", "oO", "", "cs", "", " --rcfile --init-file ", "" },
};

enum step { STEP_ON, STEP_OVER_VALUE, STEP_TO_SCRIPT, STEP_GIVE_UP };

static bool is_listed(const char *list, const char *word, size_t length)
{
	for (const char *at = list; (at = strchr(at, ' ')); at++)
		if (length && strncmp(at + 1, word, length) == 0 && at[1 + length] == ' ')
			return true;
	return false;
}

static const struct interpreter *find_interpreter(const char *exe)
{
	const char *name = text_basename(exe);
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz");
	/* Only a version may follow, as in python3.13t or luajit-2.1. */
	if (name[length + strspn(name + length, "0123456789.-dtu")])
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++)
		if (is_listed(interpreters[i].names, name, length))
			return &interpreters[i];
	return NULL;
}

static enum step read_long_option(const struct interpreter *interpreter, const char *word,
				  const char **script)
{
	size_t length = strcspn(word, "=");
	if (is_listed(interpreter->long_module, word, length)) {
		*script = word[length] ? word + length + 1 : NULL;
		return STEP_TO_SCRIPT;
	}
	if (is_listed(" --eval --print ", word, length))
		return STEP_GIVE_UP;
	if (word[length] || text_starts_with(word, "--no-"))
		return STEP_ON;
	if (is_listed(interpreter->long_valued, word, length))
		return STEP_OVER_VALUE;
	return !interpreter->long_plain || is_listed(interpreter->long_plain, word, length)
		       ? STEP_ON
		       : STEP_GIVE_UP;
}

/* Sets `script` if the option's own word holds it. */
static enum step read_option(const struct interpreter *interpreter, const char *word,
			     const char **script)
{
	if (text_equal(word, "-"))
		return STEP_GIVE_UP;
	if (text_equal(word, "--"))
		return STEP_TO_SCRIPT;
	if (word[1] == '-' || !interpreter->valued)
		return read_long_option(interpreter, word, script);

	for (const char *letter = word + 1; *letter; letter++) {
		if (strchr(interpreter->inline_code, *letter))
			return STEP_GIVE_UP;
		if (strchr(interpreter->module, *letter)) {
			*script = letter[1] ? letter + 1 : NULL;
			return STEP_TO_SCRIPT;
		}
		if (strchr(interpreter->valued, *letter))
			return letter[1] ? STEP_ON : STEP_OVER_VALUE;
		if (strchr(interpreter->attached, *letter))
			break;
	}
	return STEP_ON;
}

/* A word that is cut short reads as "". */
static const char *find_script(const struct interpreter *interpreter, struct cursor words)
{
	/* A program that sets its title writes over its arguments, or moves them up. */
	if (strchr(text_basename(cursor_string(&words)), ' '))
		return "";
	for (;;) {
		const char *word = cursor_string(&words), *script = NULL;
		if (word[0] == '@')
			return ""; /* Java's file of further arguments may name the class */
		if (word[0] != '-' && word[0] != '+')
			return word;
		enum step step = read_option(interpreter, word, &script);
		if (step == STEP_GIVE_UP)
			return "";
		if (step == STEP_TO_SCRIPT)
			return script ? script : cursor_string(&words);
		if (step == STEP_OVER_VALUE)
			cursor_string(&words);
	}
}

void script_label(const char *exe, const char *arguments, size_t size, char *script, size_t room)
{
	const struct interpreter *interpreter = find_interpreter(exe);
	snprintf(script, room, "%s",
		 interpreter ? find_script(interpreter, cursor_over(arguments, size)) : "");
}
