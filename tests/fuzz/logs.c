/* A log of any form. What follows a form feed is llama-server's output, to be tied to it. */
#include "fuzz.h"

#include "logs/logs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = (const char *)data, *feed = memchr(text, '\f', size);
	const size_t first = feed ? (size_t)(feed - text) : size;
	const struct logs_history inputs[] = {{NULL, text, first},
					      {NULL, text + first, size - first}};
	const struct logs_query query = {
		.histories = inputs,
		.n_histories = 2,
		.keep = size % 2,
		.until = size % 3 ? 0 : 1798872950 * SEC,
	};
	CLEANUP(logs_result_done) struct logs_result result = {0};

	if (logs_scan(&query, &result, NULL) == 0)
		cJSON_Delete(report_json(&result.report));
	return 0;
}
