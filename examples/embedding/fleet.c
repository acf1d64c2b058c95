/* Trains three runs, each with its own seed, start, span and parameter, and evaluates the last. */
#include <pinnfleet/pinnfleet.h>
#include <stdio.h>
#include <stdlib.h>

static void check(pinnfleet_status status) {
  if (status == PINNFLEET_OK) return;
  fprintf(stderr, "pinnfleet %s: %s\n", pinnfleet_version(), pinnfleet_last_error());
  exit(status);
}

int main(void) {
  const int64_t seeds[] = {7, 8, 9};
  const double starts[] = {-1, 0.5, 1}, spans[] = {0, 1, 0, 3, 0, 2}, rate_constants[] = {0.5, 1, 2};
  pinnfleet_model* model;
  pinnfleet_options* options;
  pinnfleet_fleet* fleet;
  pinnfleet_network* network;

  check(pinnfleet_model_parse("par k=1\nx'=-k*x", &model));
  check(pinnfleet_options_create(&options));
  check(pinnfleet_options_add(options, "steps", "2000"));
  check(pinnfleet_options_add(options, "layers", "2x16"));
  check(pinnfleet_options_per_run(options, model, 3, seeds, starts, spans, rate_constants));
  check(pinnfleet_fleet_create(model, options, &fleet));
  check(pinnfleet_fleet_finish(fleet, NULL));

  double time = 1, state, rate;
  check(pinnfleet_fleet_network(fleet, 2, &network));
  check(pinnfleet_network_evaluate(network, &time, 1, &state, &rate));
  printf("x(1) = %g\n", state);

  pinnfleet_network_free(network);
  pinnfleet_fleet_free(fleet);
  pinnfleet_options_free(options);
  pinnfleet_model_free(model);
  return 0;
}
