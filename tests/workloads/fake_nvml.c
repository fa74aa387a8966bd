/*
 * Stands in for libnvidia-ml.so.1, with the layouts of nvml.h. Of its three GPUs the second is
 * refused, and the third, like a partitioned one, tells no utilisation. The pid in the file
 * `gpu.pid` uses the first. FAKE_NVML=broken fails to start, and FAKE_NVML=stuck never answers.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, NOT_SUPPORTED = 3, NO_PERMISSION = 4, VERSION_MISMATCH = 18 };

struct process_info {
	unsigned pid;
	unsigned long long used;
	unsigned gpu_instance, compute_instance;
};

static unsigned gpus[] = { 0, 1, 2 };

static int behaves(const char *way)
{
	const char *chosen = getenv("FAKE_NVML");
	return chosen && strcmp(chosen, way) == 0;
}

int nvmlInit_v2(void)
{
	while (behaves("stuck"))
		pause();
	return behaves("broken") ? VERSION_MISMATCH : SUCCESS;
}

int nvmlShutdown(void)
{
	return SUCCESS;
}

const char *nvmlErrorString(int result)
{
	return result == VERSION_MISMATCH ? "version mismatch" : "unknown";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
	*count = 3;
	return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned **gpu)
{
	*gpu = &gpus[index];
	return index == 1 ? NO_PERMISSION : SUCCESS;
}

int nvmlDeviceGetName(const unsigned *gpu, char *name, unsigned size)
{
	snprintf(name, size, "Fake GPU %u", *gpu);
	return SUCCESS;
}

int nvmlDeviceGetPciInfo_v3(const unsigned *gpu, uint32_t words[17])
{
	memset(words, 0, 17 * sizeof(*words));
	words[5] = 0x3b + *gpu;
	return SUCCESS;
}

int nvmlDeviceGetUtilizationRates(const unsigned *gpu, unsigned percents[2])
{
	percents[0] = 60;
	percents[1] = 15;
	return *gpu ? NOT_SUPPORTED : SUCCESS;
}

int nvmlDeviceGetMemoryInfo(const unsigned *gpu, unsigned long long bytes[3])
{
	bytes[0] = 80ULL << 30;
	bytes[2] = (6ULL + *gpu) << 30;
	bytes[1] = bytes[0] - bytes[2];
	return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v2(const unsigned *gpu, unsigned *count,
					    struct process_info *list)
{
	char pid[16] = "";
	FILE *file = *gpu ? NULL : fopen("gpu.pid", "r");
	*count = file && fgets(pid, sizeof(pid), file) ? 2 : 0;
	if (file)
		fclose(file);
	list[0] = (struct process_info){ 1, 1ULL << 30, ~0U, ~0U };
	list[1] = (struct process_info){ strtoul(pid, NULL, 10), 5ULL << 30, ~0U, ~0U };
	return SUCCESS;
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(const unsigned *gpu, unsigned *count,
					     struct process_info *list)
{
	return nvmlDeviceGetComputeRunningProcesses_v2(gpu, count, list);
}
