#include "capture/nvml.h"

#include <dlfcn.h>

#include "base/cleanup.h"
#include "base/log.h"

#define LIBRARY "libnvidia-ml.so.1"
#define MAX_GPUS 64
#define MAX_PROCESSES 512
#define NOT_AVAILABLE UINT64_MAX

/* The library's own layouts. Its header comes only with the CUDA toolkit. */
struct pci_info {
	char short_address[16];
	unsigned domain, bus, device, product, subsystem;
	char address[32];
};

struct utilisation {
	unsigned compute_percent, memory_percent;
};

struct memory {
	uint64_t total, free, used;
};

struct gpu_process {
	unsigned pid;
	uint64_t used_bytes;
	unsigned gpu_instance, compute_instance;
};

typedef int list_processes_fn(void *gpu, unsigned *count, struct gpu_process *processes);

struct gpu {
	void *handle;
	struct device device;
};

struct nvml {
	void *library;
	/* Each returns 0 on success. */
	int (*init)(void);
	int (*shutdown)(void);
	const char *(*error_text)(int result);
	int (*count)(unsigned *count);
	int (*handle)(unsigned index, void **gpu);
	int (*name)(void *gpu, char *name, unsigned size);
	int (*pci_info)(void *gpu, struct pci_info *info);
	int (*utilisation)(void *gpu, struct utilisation *utilisation);
	int (*memory)(void *gpu, struct memory *memory);
	list_processes_fn *compute_processes, *graphics_processes; /* or NULL */

	bool started;
	VECTOR(struct gpu) gpus;
};

#define FIND(nvml, member, symbol)                                                                 \
	((nvml)->member = (typeof((nvml)->member))dlsym((nvml)->library, symbol))

struct nvml *nvml_load(void)
{
	void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return NULL;
	struct nvml *nvml = NEW(struct nvml);
	nvml->library = library;
	/* Not _v3, whose records were larger in some releases of the driver. */
	FIND(nvml, compute_processes, "nvmlDeviceGetComputeRunningProcesses_v2");
	FIND(nvml, graphics_processes, "nvmlDeviceGetGraphicsRunningProcesses_v2");
	if (FIND(nvml, init, "nvmlInit_v2") && FIND(nvml, shutdown, "nvmlShutdown") &&
	    FIND(nvml, error_text, "nvmlErrorString") &&
	    FIND(nvml, count, "nvmlDeviceGetCount_v2") &&
	    FIND(nvml, handle, "nvmlDeviceGetHandleByIndex_v2") &&
	    FIND(nvml, name, "nvmlDeviceGetName") &&
	    FIND(nvml, pci_info, "nvmlDeviceGetPciInfo_v3") &&
	    FIND(nvml, utilisation, "nvmlDeviceGetUtilizationRates") &&
	    FIND(nvml, memory, "nvmlDeviceGetMemoryInfo"))
		return nvml;
	log_warning("NVIDIA's GPUs are left out: %s", dlerror());
	nvml_free(nvml);
	return NULL;
}

/* The library stays loaded, since threads of its own may outlive its shutdown. */
void nvml_free(struct nvml *nvml)
{
	if (!nvml)
		return;
	if (nvml->started)
		nvml->shutdown();
	free(nvml->gpus.items);
	free(nvml);
}

static void add_gpu(struct nvml *nvml, unsigned index)
{
	struct gpu gpu = {};
	struct pci_info pci;
	/* In a container, the others' GPUs are counted but refused. */
	if (nvml->handle(index, &gpu.handle) != 0)
		return;
	if (nvml->pci_info(gpu.handle, &pci) == 0)
		snprintf(gpu.device.id, sizeof(gpu.device.id), "%04x:%02x:%02x.0", pci.domain,
			 pci.bus, pci.device);
	else
		snprintf(gpu.device.id, sizeof(gpu.device.id), "nvidia%u", index);
	if (nvml->name(gpu.handle, gpu.device.name, sizeof(gpu.device.name)) != 0)
		snprintf(gpu.device.name, sizeof(gpu.device.name), "nvidia");
	vector_push(&nvml->gpus, gpu);
}

bool nvml_start(struct nvml *nvml)
{
	/* Many a machine has the library and no such GPU. */
	enum { DRIVER_NOT_LOADED = 9 };
	unsigned count = 0;
	int result = nvml->init();
	nvml->started = result == 0;
	if (result == 0)
		result = nvml->count(&count);
	if (result != 0 && result != DRIVER_NOT_LOADED)
		log_warning("NVIDIA's GPUs are left out: %s", nvml->error_text(result));
	for (unsigned index = 0; result == 0 && index < count && index < MAX_GPUS; index++)
		add_gpu(nvml, index);
	return nvml->gpus.count;
}

static size_t list_processes(list_processes_fn *list, void *gpu, struct gpu_process *processes)
{
	unsigned count = MAX_PROCESSES;
	return list && list(gpu, &count, processes) == 0 && count <= MAX_PROCESSES ? count : 0;
}

static void read_processes(const struct nvml *nvml, void *gpu, struct device_reading reading,
			   struct device_readings *readings)
{
	AUTO_FREE struct gpu_process *list = xcalloc(2 * (size_t)MAX_PROCESSES, sizeof(*list));
	size_t count = list_processes(nvml->compute_processes, gpu, list);
	count += list_processes(nvml->graphics_processes, gpu, list + count);
	for (size_t i = 0; i < count; i++) {
		/* One that computes and draws is in both lists, with all its memory in each. */
		size_t first = 0;
		while (list[first].pid != list[i].pid)
			first++;
		reading.pid = list[i].pid;
		reading.value = list[i].used_bytes;
		if (first == i && reading.pid && reading.value != NOT_AVAILABLE)
			vector_push(readings, reading);
	}
}

void nvml_read(struct nvml *nvml, uint64_t start_ns, uint64_t end_ns, bool by_process,
	       struct device_readings *readings)
{
	vector_for_each (gpu, &nvml->gpus) {
		struct device_reading reading = { gpu->device, .kind = DEVICE_BUSY,
						  .start_ns = start_ns, .end_ns = end_ns };
		struct utilisation utilisation;
		if (nvml->utilisation(gpu->handle, &utilisation) == 0 &&
		    utilisation.compute_percent <= 100) {
			reading.value = (end_ns - start_ns) * utilisation.compute_percent / 100;
			vector_push(readings, reading);
		}

		struct memory memory;
		reading.kind = DEVICE_MEMORY;
		if (nvml->memory(gpu->handle, &memory) == 0) {
			reading.value = memory.used;
			vector_push(readings, reading);
		}
		if (by_process)
			read_processes(nvml, gpu->handle, reading, readings);
	}
}
