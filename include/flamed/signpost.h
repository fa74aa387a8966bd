/*
 * Signposts: spans and events that flamed times. For C and C++, with nothing to link.
 *
 *	FLAMED_BEGIN("predict", request);
 *	FLAMED_EVENT("tokenized", request);
 *	FLAMED_END_MESSAGE("predict", request, "cache miss");
 *
 * An end closes the begin with the same name and id in its process, on whichever thread. Strings
 * are copied at once: 127 bytes of a name and 191 of a message. Arguments are evaluated once,
 * whether or not anybody listens.
 *
 * Each signpost is one no-op instruction, and a USDT note of the provider `flamed`. Define
 * FLAMED_NO_SIGNPOSTS to build without them.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef FLAMED_SIGNPOST_H
#define FLAMED_SIGNPOST_H

#include <stdint.h>

#define FLAMED_BEGIN(name, id) flamed_begin_(name, id)
#define FLAMED_END(name, id) flamed_end_(name, id)
#define FLAMED_EVENT(name, id) flamed_event_(name, id)

#define FLAMED_BEGIN_MESSAGE(name, id, message) flamed_begin_message_(name, id, message)
#define FLAMED_END_MESSAGE(name, id, message) flamed_end_message_(name, id, message)
#define FLAMED_EVENT_MESSAGE(name, id, message) flamed_event_message_(name, id, message)

/* Names that end in an underscore are not for programs to use. */

#if defined(FLAMED_NO_SIGNPOSTS) || !defined(__linux__) || !defined(__LP64__) || !defined(__GNUC__)
#elif defined(__x86_64__)
#define FLAMED_NAME_REGISTER_ "rdi"
#define FLAMED_ID_REGISTER_ "rsi"
#define FLAMED_MESSAGE_REGISTER_ "rdx"
#define FLAMED_OPERAND_(name) "8@%%" name
#elif defined(__aarch64__)
#define FLAMED_NAME_REGISTER_ "x0"
#define FLAMED_ID_REGISTER_ "x1"
#define FLAMED_MESSAGE_REGISTER_ "x2"
#define FLAMED_OPERAND_(name) "8@" name
#endif

#ifdef FLAMED_OPERAND_

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* clang-format off */

/* A note holds the no-op's address, a base address that all of a file's notes share, and text. */
#define FLAMED_PROBE_(probe, operands) \
	"771: nop\n" \
	".pushsection .note.stapsdt, \"?\", \"note\"\n" \
	".balign 4\n" \
	".long 8, 773f - 772f, 3\n" \
	".asciz \"stapsdt\"\n" \
	"772: .quad 771b, _.stapsdt.base, 0\n" \
	".asciz \"flamed\", \"" probe "\", \"" operands "\"\n" \
	"773: .balign 4\n" \
	".popsection\n" \
	".ifndef _.stapsdt.base\n" \
	".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n" \
	".weak _.stapsdt.base\n" \
	".hidden _.stapsdt.base\n" \
	"_.stapsdt.base: .byte 0\n" \
	".popsection\n" \
	".endif\n"

#define FLAMED_TWO_OPERANDS_ \
	FLAMED_OPERAND_(FLAMED_NAME_REGISTER_) " " FLAMED_OPERAND_(FLAMED_ID_REGISTER_)
#define FLAMED_THREE_OPERANDS_ FLAMED_TWO_OPERANDS_ " " FLAMED_OPERAND_(FLAMED_MESSAGE_REGISTER_)

/* As readers of memory, they follow the writing of their strings, and the work stays between. */
#define FLAMED_DEFINE_(probe) \
	__attribute__((always_inline, unused)) static __inline__ \
	void flamed_##probe##_(const char *flamed_name, uint64_t flamed_id) \
	{ \
		register const char *flamed_0 __asm__(FLAMED_NAME_REGISTER_) = flamed_name; \
		register uint64_t flamed_1 __asm__(FLAMED_ID_REGISTER_) = flamed_id; \
		__asm__ __volatile__(FLAMED_PROBE_(#probe, FLAMED_TWO_OPERANDS_) \
				     : : "r"(flamed_0), "r"(flamed_1) : "memory"); \
	} \
	__attribute__((always_inline, unused)) static __inline__ \
	void flamed_##probe##_message_(const char *flamed_name, uint64_t flamed_id, \
				       const char *flamed_message) \
	{ \
		register const char *flamed_0 __asm__(FLAMED_NAME_REGISTER_) = flamed_name; \
		register uint64_t flamed_1 __asm__(FLAMED_ID_REGISTER_) = flamed_id; \
		register const char *flamed_2 __asm__(FLAMED_MESSAGE_REGISTER_) = flamed_message; \
		__asm__ __volatile__(FLAMED_PROBE_(#probe, FLAMED_THREE_OPERANDS_) \
				     : : "r"(flamed_0), "r"(flamed_1), "r"(flamed_2) : "memory"); \
	}

/* clang-format on */

/* One for each program or library, however many of its sources include this header. */
extern int flamed_knocked_;
__attribute__((weak, visibility("hidden"))) int flamed_knocked_;

/*
 * `flamed record -- COMMAND` names a socket in the environment. It hangs up on a caller once the
 * caller's signposts are attached, so that not even the first is missed. No data passes.
 */
__attribute__((constructor(101))) static void flamed_knock_(void)
{
	static const char flamed_prefix[] = "\0flamed-signposts-";
	const char *flamed_token = flamed_knocked_++ ? "" : getenv("FLAMED_SIGNPOSTS");
	int flamed_errno = errno;
	struct sockaddr_un flamed_address;
	struct pollfd flamed_wait;
	void *flamed_to = &flamed_address;

	if (!flamed_token || strlen(flamed_token) != 16)
		return;
	memset(&flamed_address, 0, sizeof(flamed_address));
	flamed_address.sun_family = AF_UNIX;
	memcpy(flamed_address.sun_path, flamed_prefix, sizeof(flamed_prefix));
	memcpy(flamed_address.sun_path + sizeof(flamed_prefix) - 1, flamed_token, 16);
	flamed_wait.fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	flamed_wait.events = POLLIN;
	if (flamed_wait.fd >= 0) {
		int flamed_tries = 1000;
#ifdef __cplusplus
		const sockaddr *flamed_peer = static_cast<sockaddr *>(flamed_to);
#else
		const struct sockaddr *flamed_peer = (struct sockaddr *)flamed_to;
#endif
		if (connect(flamed_wait.fd, flamed_peer, sizeof(flamed_address)) == 0)
			while (poll(&flamed_wait, 1, 10) <= 0 && --flamed_tries)
				continue;
		close(flamed_wait.fd);
	}
	errno = flamed_errno;
}

#else

#define FLAMED_DEFINE_(probe)                                                                      \
	static inline void flamed_##probe##_(const char *flamed_name, uint64_t flamed_id)          \
	{                                                                                          \
		(void)flamed_name, (void)flamed_id;                                                \
	}                                                                                          \
	static inline void flamed_##probe##_message_(const char *flamed_name, uint64_t flamed_id,  \
						     const char *flamed_message)                   \
	{                                                                                          \
		(void)flamed_name, (void)flamed_id, (void)flamed_message;                          \
	}

#endif

FLAMED_DEFINE_(begin)
FLAMED_DEFINE_(end)
FLAMED_DEFINE_(event)

#endif
