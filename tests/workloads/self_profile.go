// Writes its own CPU and heap profiles with Go's profiler: self_profile CPU_FILE HEAP_FILE.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte

func mix(x uint64) uint64 {
	return (x ^ x>>31) * 0x9e3779b97f4a7c15
}

//go:noinline
func spin(x uint64) uint64 {
	for i := 0; i < 300000; i++ {
		x = mix(x)
	}
	return x
}

//go:noinline
func descend(depth int) uint64 {
	if depth == 0 {
		kept = append(kept, make([]byte, 1<<15))
		return spin(1)
	}
	return descend(depth-1) + spin(uint64(depth))
}

func cpuNanoseconds() int64 {
	var usage syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func create(path string) *os.File {
	file, err := os.Create(path)
	must(err)
	return file
}

func main() {
	runtime.MemProfileRate = 1 << 12
	must(pprof.StartCPUProfile(create(os.Args[1])))
	for cpuNanoseconds() < 500e6 {
		descend(4)
	}
	pprof.StopCPUProfile()
	runtime.GC()
	must(pprof.WriteHeapProfile(create(os.Args[2])))
}
