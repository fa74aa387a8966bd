flamed.conf(5)

# NAME

flamed.conf - settings of the flamed daemon

# SYNOPSIS

_/etc/flamed/flamed.conf_

_/etc/flamed/conf.d/\*.conf_

# DESCRIPTION

*flamed daemon* reads flamed.conf, then the files in conf.d in order of name,
then its options. Every file is optional. A later line replaces an earlier one,
but repeatable settings add up; an option replaces all lines with its key.

A line is _key_ = _value_, or a comment after #. Quotes around a value, the
letter case of keys and units, CRLF and a byte order mark make no difference.

*systemctl reload flamed* applies changes. If a file is wrong, the message names
its line and the daemon keeps its old settings. *flamed daemon --check-config*
checks them beforehand. *output-dir* and *socket* change only at a restart.

# SETTINGS

A _TIME_ is 500ms, 10s, 5m, 2h or 7d. A _SIZE_ is 500M, 1G or 1 GiB.

*frequency* = _HZ_
	Samples a second on each CPU. The default is 99.

*interval* = _TIME_
	How often to export, from 1s to 24h. The history is saved then, and at least
	each minute. The default is 60s.

*resolution* = _TIME_
	The longest slot in the history, from 1s to 10s, the default.

*output-dir* = _DIR_
	Holds the history and the exports. The default is /var/lib/flamed. Under
	systemd, another must be named in the unit's *ReadWritePaths=*.

*socket* = _PATH_
	The default is /run/flamed/flamed.sock.

*socket-group* = _GROUP_
	Who may use the socket, besides root. The default is flamed.

*max-age* = _TIME_
	How long to keep the history. The default is 7d.

*max-size* = _SIZE_
	Of the history and the exports together. Detail is dropped before time is.
	The default is 1GiB.

*keep-free* = _PERCENT_
	The share of the disk never to grow into. The default is 15.

*max-cpu* = _PERCENT_|auto
	The share of one CPU that sampling and saving may use, as in 2%. Past it,
	fewer samples get a stack; totals by process stay right. The default, auto,
	is 5% for each CPU and each 100 Hz, and at least 10%.

*max-memory* = _SIZE_
	For sampling and saving, BPF maps included; at least 64MiB. The default is
	512MiB.

*exports* = _FORMATS_
	The files to write for each interval, or none. The default is
	folded,svg,pprof.

*keep-exports* = _TIME_
	How long to keep those. The default is 1h.

*cpus* = _LIST_
	As in 0-3,8. The default is all but isolated and nohz_full CPUs.

*source-lines* = _yes|no_
	Find lines and inlined frames for native code. The default is no.

*interpreter-frames* = _yes|no_
	Keep CPython's own frames between Python frames. The default is no.

*signposts* = _UNIT_
	Time the signposts in this unit's programs, and keep the spans in the history.
	Repeatable, or a list; globs are allowed. The default is none.

*debug-dir* = _DIR_
	Look here for debug files, before /usr/lib/debug. Repeatable.

*allow-unsafe-kernel* = _yes|no_
	Run on Linux 5.19 to 6.1.35 or 6.2 to 6.3.9, which sampling can lock up. The
	default is no.

The following limit what is sampled, as under SELECT in *flamed*(1). Each is
repeatable.

*pid* = _PID[,PID]_++
*comm* = _GLOB_++
*unit* = _GLOB_++
*cgroup* = _GLOB_++
*container* = _GLOB_++
*pod* = _GLOB_++
*namespace* = _GLOB_++
*where* = _KEY=GLOB_

# EXAMPLE

```
# A month of two services, without the exported files.
max-age = 30d
max-size = 4 GiB
exports = none
unit = api.service
unit = postgresql*
```

# SEE ALSO

*flamed*(1), *systemd.exec*(5)
