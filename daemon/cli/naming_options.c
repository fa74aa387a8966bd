#include "cli/naming_options.h"

#include "pipeline/renaming.h"

const struct option_spec naming_option_specs[] = {
	{ "debug-dir", 0, "DIR", "name native frames from the debug files in DIR; repeatable",
	  option_list, offsetof(struct naming_options, debug_dirs) },
	{ "debuginfod", 0, "URL", "fetch missing debug files from this server", option_text,
	  offsetof(struct naming_options, debuginfod) },
	{},
};

void naming_options_release(struct naming_options *options)
{
	word_list_release(&options->debug_dirs);
}

int naming_options_apply(const struct naming_options *options, struct profile **profile)
{
	if (!options->debug_dirs.count && !options->debuginfod)
		return EXIT_OK;
	AUTO(word_list) directories = {};
	vector_for_each (directory, &options->debug_dirs)
		vector_push(&directories, *directory);
	vector_push(&directories, NULL);

	struct renaming_options renaming = { directories.items, options->debuginfod };
	struct error error;
	if (profile_rename_frames(profile, &renaming, &error) == 0)
		return EXIT_OK;
	log_error("%s", error.text);
	return EXIT_FAILED;
}
