/* The rate and the time left, smoothed over the last few seconds. */
#include "report/progress.h"

#include <math.h>

#include "base/file.h"
#include "base/text.h"
#include "report/out.h"

#define REDRAW_INTERVAL (250 * MSEC)
#define SMOOTHING_SECONDS 5.0
#define MIN_NAME_COLUMNS 8

void show_progress(const char *verb, const char *path, int64_t done, int64_t total)
{
	/* One line is on the screen at a time, so one meter is enough. */
	static struct meter {
		const char *verb;
		int64_t done, total;
		usec_t time;
		double bytes, seconds; /* both fade with age */
	} meter;
	const usec_t now = clock_monotonic();
	const double seconds = (double)(now - meter.time) / SEC;

	if (!streq(verb, meter.verb) || total != meter.total || done < meter.done ||
	    done == total) {
		meter = (struct meter){verb, done, total, now};
		out_progress("%s", "");
		return;
	}
	if (now - meter.time < REDRAW_INTERVAL)
		return;

	const double fade = exp(-seconds / SMOOTHING_SECONDS);

	meter.bytes = meter.bytes * fade + (double)(done - meter.done);
	meter.seconds = meter.seconds * fade + seconds;
	meter.done = done;
	meter.time = now;

	const double rate = meter.bytes / meter.seconds;
	const double left = (double)(total - done) / MAX(rate, 1);
	const bool moving = rate >= KIB && left * SEC < 30 * DAY;
	AUTOFREE char *figures = xasprintf(
		"%3d%% of %s, %s/s, %s%s", (int)(100.0 * (double)done / (double)total),
		FMT_BYTES(total), FMT_BYTES(rate),
		moving ? FMT_DURATION((usec_t)ceil(left) * SEC) : "waiting", moving ? " left" : "");
	const size_t taken = strlen(verb) + strlen(figures) + 3;
	AUTOFREE char *name =
		text_line(path_name(path), MAX(out_width(), taken + MIN_NAME_COLUMNS) - taken);

	out_progress("%s %s %s", verb, name, figures);
}
