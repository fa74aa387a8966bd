#include "view/flame_assets.h"

#include "base/text.h"

#define INCLUDE(name) ".incbin \"daemon/view/" name "\"\n"
#define EMBED(symbol, files)                                                                       \
	extern const char symbol[];                                                                \
	__asm__(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection")

EMBED(flame_style, INCLUDE("flame_colours.css") INCLUDE("flame_page.css"));
EMBED(flame_script, INCLUDE("flame_tree.js") INCLUDE("flame_text.js") INCLUDE("flame_frames.js")
			    INCLUDE("flame_page.js") INCLUDE("flame_file.js"));

/*
 * Browsers run no modules in an SVG file, so the sources are joined into one scope: their imports,
 * which take one line each, and their `export` keywords go. So do indentation and comment lines.
 */
static void write_joined(const char *source, FILE *out)
{
	while (*source) {
		source += strspn(source, " \t\n");
		if (text_starts_with(source, "export "))
			source += strlen("export ");
		if (text_starts_with(source, "/*")) {
			source = strstr(source, "*/") + strlen("*/");
			continue;
		}
		int length = (int)strcspn(source, "\n");
		if (!text_starts_with(source, "import ") && !text_starts_with(source, "//"))
			fprintf(out, "%.*s\n", length, source);
		source += length;
	}
}

void flame_assets_write_style(FILE *out)
{
	fputs("<style><![CDATA[\n", out);
	write_joined(flame_style, out);
	fputs("]]></style>\n", out);
}

void flame_assets_write_script(FILE *out)
{
	fputs("<script><![CDATA[\n(() => {\n\"use strict\";\n", out);
	write_joined(flame_script, out);
	fputs("})();\n]]></script>\n", out);
}
