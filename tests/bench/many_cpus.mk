# The flamed with which bench_cpus.py replays samples as from many CPUs.
bench bench-cpus: $(BUILD)/flamed-many-cpus

$(BUILD)/flamed-many-cpus: tests/bench/many_cpus/many_cpus.c $(OBJECTS)
	$(CC) $(FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) \
		-Wl,--wrap=sampler_cpu_count,--wrap=sampler_new,--wrap=events_open
