/* What the unwinder needs to know about x86-64. Registers go by their DWARF numbers. */
#pragma once

#define ARCH_REGISTERS 16
#define ARCH_REGISTER_FP 6 /* rbp */
#define ARCH_REGISTER_SP 7 /* rsp */
#define ARCH_REGISTER_SPARE 3 /* rbx, where ld.so's lazy resolver keeps its CFA */
