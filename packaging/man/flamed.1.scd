flamed(1)

# NAME

flamed - profile every process on a Linux host, with whole stacks

# SYNOPSIS

*flamed* _COMMAND_ [_OPTION_...]

*flamed* [_COMMAND_] *--help*

*flamed --version*

# DESCRIPTION

*flamed* samples every CPU with BPF. It unwinds stacks without frame pointers,
through the kernel, native code and Python, and writes flame graphs, collapsed
stacks and pprof files. As a service it keeps days of history on the host.

Results go to standard output, and messages to standard error. Options are never
abbreviated.

A _TIME_ is 500ms, 10s, 5m, 2h or 7d; a bare number is seconds. A _WHEN_ is 10m
(ago), 03:12 (its latest past occurrence), '2026-12-25 03:12', an RFC 3339 time,
or @ and a Unix time. Times are local.

# COMMANDS

## flamed record

*flamed record* [_SELECT_] [_SAMPLING_] [_OPTION_...] [_OUTPUT_] [*--* _PROGRAM_...]

Profiles every process, those selected, or a program and its descendants, until
the time is up, they exit, or a signal arrives. It needs root; given a program,
it starts that as you and raises only the sampler through *sudo*(8). Under sudo,
the program runs as the caller, who also owns the outputs.

*-d*, *--duration* _TIME_
	Stop after this long, and end the program.

*--event* _cpu|wall|page-faults_
	What to sample: CPU time (the default), all of each thread's time, on a CPU
	and off it, or page faults.

*--span-of* _[LIB:]FUNCTION_
	Count and time the calls of a native function, named as the flame graph shows
	it. _LIB_ is the name or the path of the file that holds it. Repeatable. A
	function that cannot be followed safely is refused. Signposts need no option.

*--sample-times*
	Keep each sample's time in pprof files, for _RANGE_ and the timeline of
	*flamed serve*. Memory and the file then grow with every sample.

## flamed daemon

*flamed daemon* [_SELECT_] [_OPTION_...]

Samples all the time, keeps a history, and answers on a socket. It stays in the
foreground. SIGHUP reloads the settings, and SIGTERM saves the open interval.

*-c*, *--config* _FILE_
	Read this file, and conf.d beside it.

*--check-config*
	Check the settings, print them, and stop.

Each setting in *flamed.conf*(5) is also an option, which overrides the file:
*--max-age 30d*. *-F* stands for *--frequency*, and a setting that is yes or no
takes no value.

## flamed snapshot

*flamed snapshot* [_SELECT_] [_RANGE_] [_OPTION_...] [_OUTPUT_]

Asks the daemon for the last minute, a past range, or the time to come. It is
open to root and the group *flamed*.

*-d*, *--duration* _TIME_
	The time to come, rather than the last minute.

*-F*, *--frequency* _HZ_
	With *-d*, sample at this rate. The history keeps its own.

*--max-stacks* _N_
	Drop detail beyond this many distinct stacks. Totals are kept.

*--socket* _PATH_
	The daemon's socket.

## flamed status

*flamed status* [_OPTION_...]

Shows the daemon's rates, losses, truncation and cost, and the history's span.

*--socket* _PATH_
	The daemon's socket.

*--json*
	Print everything, for a script.

## flamed top

*flamed top* [_SELECT_] [_OPTION_...]

Shows the hottest processes and functions live, from the daemon. Enter goes down
from a process to its functions and their callers, and q quits.

*--socket* _PATH_
	The daemon's socket.

## flamed report

*flamed report* [_FILE_...] [_SELECT_] [_RANGE_] [_INPUT_] [_VIEW_] [_OPTION_...] [_OUTPUT_]

Prints where a profile's time went, or converts it. A _FILE_ is a pprof or
collapsed file, *-* for standard input, or a daemon's output directory. Several
are merged; the default is flamed.pb.gz.

*--group-by* _LABEL_
	Totals by process, binary, unit, container or another label.

*--callers* _REGEX_
	What calls the functions that match.

*--callees* _REGEX_
	What they call.

*--annotate* _REGEX_
	Their source, with each line's share.

*--source-dir* _DIR_
	Look for that source here first. Repeatable.

*--resources*
	Each process's CPU time and memory, and how busy each CPU and GPU was.

*--spans*
	Each span's count, percentiles, throughput, histogram and breakdown.

*--warmup* _N_
	Set apart the first _N_ calls of each span in each process.

*--during* _NAME_
	Keep only what ran inside spans of this name, which may be a glob. Repeatable.

*--slowest* _PERCENT_
	Keep only what ran inside the slowest of them, such as 1%.

*--during-scope* _thread|process_
	Keep the samples of the thread that began the span (the default), or of all
	threads of its process.

## flamed diff

*flamed diff* [_BEFORE_ _AFTER_] [_SELECT_] [_INPUT_] [_VIEW_] [_OPTION_...] [_OUTPUT_]

Compares two profiles, by default flamed.pb.gz.old and flamed.pb.gz, or two time
ranges. *-o* _FILE.svg_ draws a differential flame graph.

*--before* _WHEN..WHEN_
	The first range, of the daemon's history or of one output directory.

*--after* _WHEN..WHEN_
	The second range.

*--socket* _PATH_
	The daemon to ask for the ranges.

*--shares*
	Compare shares of each total in place of time.

*--fail-above* _PERCENT_
	Exit with 3 if the total time grew by more than this.

## flamed serve

*flamed serve* [_FILE_] [_INPUT_] [*--listen* _ADDRESS_] [*--socket* _PATH_] [_OPTION_...]

Serves a web page over the daemon's history, or over _FILE_, a profile or an
output directory, and prints its link. The same server has /profile,
/debug/pprof/profile, /metrics and /healthz. It needs no privilege beyond
reading its input.

*--listen* _ADDRESS_
	_HOST_:_PORT_, or a port on loopback. The default is 127.0.0.1:7460.

*--socket* _PATH_
	The daemon's socket.

*--token-file* _FILE_
	Clients must send the token in this file. Otherwise a new one is printed.

*--allow-host* _GLOB_
	Accept this name in the Host header, besides addresses and localhost.

*--tls-cert* _FILE_
	Serve HTTPS with this certificate chain.

*--tls-key* _FILE_
	The certificate's private key.

*-c*, *--config* _FILE_
	Read the options above from lines of the form _KEY_ = _VALUE_.

## flamed push

*flamed push* [_OPTION_...] [_SELECT_]

Follows the daemon's history, and sends each interval to a fleet's store. It
remembers how far it has come, and catches up after an outage. Each option from
*--pyroscope* on is also a key in its configuration, which has the syntax of
*flamed.conf*(5).

*-c*, *--config* _FILE_
	The configuration. Unless a flag names the destination, the default is
	_/etc/flamed/push.conf_.

*--once*
	Send what is unsent without waiting, and stop. Exit with 1 if anything is
	left or was refused.

*--status*
	Print how far sending has come, and the counters.

*--json*
	Print the status for a script.

*--pyroscope* _URL_
	Send to this Grafana Pyroscope.

*--otlp* _URL_
	Send OpenTelemetry profiles to this HTTP receiver.

*--from* _DIR_
	The daemon's output directory. The default is the configured daemon's.

*--state-dir* _DIR_
	Where the cursor is kept. The default is _/var/lib/flamed-push_, or _push_
	in the directory that *--from* names; or if that cannot be written,
	_~/.local/state/flamed_.

*--max-age* _TIME_
	Count anything older as too old, and skip it. The default is 55m.

*--timeout* _TIME_
	For each request. The default is 30s.

*--tenant* _NAME_
	The X-Scope-OrgID header.

*--token-file* _FILE_
	Holds a bearer token. Secrets and certificates are read anew for each
	interval.

*--basic-auth-file* _FILE_
	Holds USER:PASSWORD.

*--headers-file* _FILE_
	Holds more headers, as lines of NAME: VALUE.

*--ca-file* _FILE_
	Trust these certificates, and not the system's.

*--cert-file* _FILE_
	A client certificate, as PEM.

*--key-file* _FILE_
	Its key, without a passphrase, unless that is in the same file.

*--proxy* _URL_
	The default comes from *https_proxy*, *http_proxy* and *no_proxy*.

*--proxy-auth-file* _FILE_
	Holds USER:PASSWORD for the proxy.

*--service* _NAME_[:_KEY_=_GLOB_,...]
	Name the service of all samples, or of those with these labels. The first
	that matches counts. Others are named by their pod, container, unit or comm.

*--host* _NAME_
	The host label. The default is the name that the daemon saw.

*--label* _KEY_=_VALUE_
	Put this label on every profile. It can be repeated.

*--max-series* _N_
	Send at most this many distinct sets of labels in any hour, and the rest as
	the service _other_. The default is 64.

*--budget* _SIZE_
	Thin each interval to this many bytes before compression, keeping its
	totals. The default is 1MiB.

*--max-profile-size* _SIZE_
	Split profiles at this many bytes before compression. The default is 1MiB.

*--max-profile-stacks* _N_
	Split profiles at this many stacks. The default is 16000.

## flamed doctor

*flamed doctor* [_OPTION_...] [_SAMPLING_]

Checks the kernel, BTF, privileges, sysctls and the daemon, and names the fix
for each fault. It exits with 1 if nothing can be profiled.

*-p*, *--pid* _PID_
	Also record this process, and say why its stacks or names are poor.

*-d*, *--duration* _TIME_
	Record it for this long. The default is 2s.

*--socket* _PATH_
	Require a daemon to answer here.

# SHARED OPTIONS

## SELECT

A repeated option means "or", and different options mean "and".

*-p*, *--pid* _PID[,PID]_
	These processes and their descendants.

*--comm* _GLOB_
	Processes with this name.

*--unit* _GLOB_
	This systemd unit.

*--cgroup* _GLOB_
	This cgroup and those below it.

*--container* _GLOB_
	This container, by name or id.

*--pod* _GLOB_
	This Kubernetes pod.

*--namespace* _GLOB_
	This Kubernetes namespace.

*--where* _KEY=GLOB_
	Samples with this label, such as exe, script, thread or host.

## SAMPLING

*-F*, *--frequency* _HZ_
	Samples a second on each CPU. The default is 997.

*--cpus* _LIST_
	As in 0-3,8. The default is all but isolated and nohz_full CPUs.

*--no-inline*
	Do not read DWARF: no inlined frames, and no lines for native code.

*--interpreter-frames*
	Keep CPython's own frames between Python frames.

*--debug-dir* _DIR_
	Look here for debug files, before /usr/lib/debug. Repeatable.

*--allow-unsafe-kernel*
	Sample Linux 5.19 to 6.1.35 or 6.2 to 6.3.9, which sampling can lock up.

## RANGE

*--since* _WHEN_
	From this time.

*--until* _WHEN_
	Up to, and not including, this time.

## INPUT

*--sample-type* _NAME_
	Which of a pprof file's values to count, such as alloc_space.

*--first-frame* _WHAT_
	Whether collapsed lines start with a *comm* or a *function*. The default is
	to guess.

*--debug-dir* _DIR_
	Name native frames from the debug files in this folder. Repeatable.

*--debuginfod* _URL_
	Fetch missing debug files from this server.

## VIEW

*--sort* _self|total_
	The column that orders the rows.

*--limit* _N_
	Show at most this many rows; 0 shows all.

*--focus* _REGEX_
	Keep only stacks with a frame that matches.

*--ignore* _REGEX_
	Drop stacks with a frame that matches.

*--python-only*
	Count native code towards the Python function that called it.

*--json*
	Print JSON in place of tables.

## OUTPUT

Without *-o*, *record* and *snapshot* write flamed.svg and flamed.pb.gz, and
keep the previous profile as flamed.pb.gz.old.

*-o*, *--output* _FILE_
	Write this file, in its extension's format: .svg; .folded
	or .collapsed; .pb.gz or .pprof; .pstats or .stats; .speedscope.json;
	.trace.json. *-* is standard output. Repeatable.

*--format* _NAME_
	svg, folded, pprof, pstats, speedscope or trace.

*--line-numbers*
	Give each source line a frame of its own.

*--threads*
	Show each thread under its process.

*--reverse*
	Merge the flame graph's stacks from the leaf.

*--inverted*
	Hang the flame graph from the top, as an icicle.

*--title* _TEXT_
	The flame graph's title.

*--width* _PIXELS_
	A fixed width. The default is to fit the window.

*--min-width* _PIXELS|N%_
	Leave out narrower frames.

# EXIT STATUS

0 for success, 1 for a failure, 2 for a wrong call, and 3 for a failed *diff*
gate. Given a program, *record* passes on its status.

# ENVIRONMENT

*FLAMED_SOCKET*
	The daemon's socket, where *--socket* is not given.

*FLAMED_SIGNPOSTS*
	Set by *flamed record* for its program, whose signposts then wait to be attached.

*FLAMED_DEBUG*
	If set, print counters and the reasons why files could not be read.

*NO_COLOR*
	If set, tables have no colour.

*TZ*
	The time zone in which times are read and shown.

# FILES

_/etc/flamed/flamed.conf_, _/etc/flamed/conf.d/_
	The daemon's settings.

_/etc/flamed/push.conf_, _/var/lib/flamed-push/_
	The settings and the cursor of *flamed push*.

_/etc/flamed/serve.conf_
	The settings of flamed-serve.service.

_/var/lib/flamed/_
	The history, and a flame graph of the last interval in latest.svg.

_/run/flamed/flamed.sock_
	The daemon's socket.

# EXAMPLES

Draw ten seconds of the whole host:

	sudo flamed record -d 10 -o all.svg

Profile a command before and after a change:

	flamed record -- python3 job.py++
flamed record -- python3 job.py++
flamed diff

See what a service did in the night:

	flamed snapshot --since 03:10 --until 03:15 --unit api.service

# SEE ALSO

*flamed.conf*(5), *perf*(1), and the pages in _/usr/share/doc/flamed/docs/_.
