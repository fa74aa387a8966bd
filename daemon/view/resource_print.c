/* The resource table for a terminal, and as JSON. */
#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "view/json_text.h"
#include "view/resource_table.h"

#define BAR_COLUMNS 40

static void put_cell(const struct printer *printer, const struct resource_use *usage,
		     struct short_text text)
{
	bool known = usage->duration_ns > 0;
	printer_put(printer, known ? INK_PLAIN : INK_FAINT, "%10s ", known ? text.text : "-");
}

static void put_busy(const struct printer *printer, const struct resource_row *row)
{
	struct short_text percent;
	snprintf(percent.text, sizeof(percent.text), "%.1f%%", 100 * resource_mean(&row->busy));
	put_cell(printer, &row->busy, format_time(row->busy.amount));
	put_cell(printer, &row->busy, percent);
}

static void put_use(const struct printer *printer, const struct resource_row *row)
{
	put_busy(printer, row);
	put_cell(printer, &row->memory, format_bytes((double)row->memory.peak));
	put_cell(printer, &row->memory, format_bytes(resource_mean(&row->memory)));
}

static void end_row(const struct resource_table *table, const struct printer *printer,
		    const struct resource_row *row)
{
	if (*row->engine)
		printer_put(printer, INK_FAINT, ", engine %s", row->engine);
	if (table->several_hosts)
		printer_put(printer, INK_FAINT, " on %s", row->host);
	putc('\n', printer->out);
}

static void print_processes(const struct resource_table *table, const struct resource_rows *rows,
			    const struct printer *printer, size_t limit)
{
	for (size_t i = 0; i < rows->count && i < limit; i++) {
		const struct resource_row *row = &rows->items[i];
		put_use(printer, row);
		fprintf(printer->out, "%8s  %s", *row->pid ? row->pid : "-", row->comm);
		if (*row->device)
			printer_put(printer, INK_FAINT, ", device %s", row->device);
		end_row(table, printer, row);
	}
	printer_put_rest(printer, rows->count, limit);
}

static void print_cpus(const struct resource_table *table, const struct printer *printer)
{
	printer_put(printer, INK_BOLD, "\n%10s %10s %4s\n", "busy", "busy%", "CPU");
	vector_for_each (row, &table->cpus) {
		char marks[BAR_COLUMNS + 3] = "";
		size_t length = lround(fmin(resource_mean(&row->busy), 1) * BAR_COLUMNS);
		if (length)
			memset(stpcpy(marks, "  "), '#', length);
		put_busy(printer, row);
		fprintf(printer->out, "%4s", row->cpu);
		printer_put(printer, INK_BLUE, "%s", marks);
		end_row(table, printer, row);
	}
}

static void print_devices(const struct resource_table *table, const struct printer *printer,
			  size_t limit)
{
	printer_put(printer, INK_BOLD, "\n%10s %10s %10s %10s %8s  %s\n", "busy", "busy%",
		    "peak mem", "mean mem", "pid", "device, then each process's part");
	vector_for_each (row, &table->devices) {
		put_use(printer, row);
		fprintf(printer->out, "%8s  %s %s", "", row->device, row->device_name);
		end_row(table, printer, row);
	}
	print_processes(table, &table->device_processes, printer, limit);
}

void resource_table_print(const struct resource_table *table, const struct printer *printer,
			  size_t limit)
{
	if (table->processes.count)
		printer_put(printer, INK_BOLD, "\n%10s %10s %10s %10s %8s  %s\n", "CPU", "CPU%",
			    "peak RSS", "mean RSS", "pid", "process");
	print_processes(table, &table->processes, printer, limit);
	if (table->unmetered) {
		printer_put(printer, INK_YELLOW, "Processes whose figures are missing: %s",
			    format_number((double)table->unmetered).text);
		putc('\n', printer->out);
	}
	if (table->cpus.count)
		print_cpus(table, printer);
	if (table->devices.count)
		print_devices(table, printer, limit);
}

static void set_known(json_t *object, const char *key, const struct resource_use *usage,
		      double amount)
{
	json_object_set_new(object, key,
			    usage->duration_ns > 0 ? json_amount(amount) : json_null());
}

static json_t *number_json(const char *label)
{
	uint64_t number;
	return parse_unsigned(label, 0, INT64_MAX, &number, NULL) == 0 ? json_count(number)
								       : json_null();
}

static json_t *process_json(const struct resource_row *row)
{
	/* A kernel thread has no memory, so 0 is the truth. */
	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "pid", number_json(row->pid), "comm",
			 row->comm, "cpu_seconds", json_amount(row->busy.amount / NS_PER_SECOND),
			 "cpu_utilization", json_amount(resource_mean(&row->busy)),
			 "rss_peak_bytes", json_count(row->memory.peak), "rss_mean_bytes",
			 json_amount(round(resource_mean(&row->memory))));
}

static json_t *busy_json(json_t *object, const struct resource_row *row)
{
	set_known(object, "busy_seconds", &row->busy, row->busy.amount / NS_PER_SECOND);
	set_known(object, "utilization", &row->busy, resource_mean(&row->busy));
	return object;
}

static json_t *cpu_json(const struct resource_row *row)
{
	return busy_json(json_pack("{s:o}", "cpu", number_json(row->cpu)), row);
}

static json_t *device_json(const struct resource_row *row)
{
	json_t *object = json_pack("{s:s, s:s, s:s?}", "device", row->device, "name",
				   row->device_name, "engine", *row->engine ? row->engine : NULL);
	busy_json(object, row);
	set_known(object, "memory_peak_bytes", &row->memory, (double)row->memory.peak);
	set_known(object, "memory_mean_bytes", &row->memory, round(resource_mean(&row->memory)));
	return object;
}

static json_t *device_process_json(const struct resource_row *row)
{
	json_t *object = device_json(row);
	json_object_set_new(object, "pid", number_json(row->pid));
	json_object_set_new(object, "comm", json_string(row->comm));
	return object;
}

static json_t *rows_json(const struct resource_rows *rows,
			 json_t *(*row_json)(const struct resource_row *row), size_t limit)
{
	json_t *array = json_array();
	for (size_t i = 0; i < rows->count && i < limit; i++) {
		json_t *object = row_json(&rows->items[i]);
		json_object_set_new(object, "host", json_string(rows->items[i].host));
		json_array_append_new(array, object);
	}
	return array;
}

void resource_table_add_json(const struct resource_table *table, json_t *root, size_t limit)
{
	json_object_set_new(root, "processes", rows_json(&table->processes, process_json, limit));
	json_object_set_new(root, "unmetered_processes", json_count(table->unmetered));
	json_object_set_new(root, "cpus", rows_json(&table->cpus, cpu_json, SIZE_MAX));
	json_object_set_new(root, "devices", rows_json(&table->devices, device_json, SIZE_MAX));
	json_object_set_new(root, "device_processes",
			    rows_json(&table->device_processes, device_process_json, limit));
}
