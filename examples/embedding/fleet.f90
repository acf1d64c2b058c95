! Trains a fleet through the C interface, and evaluates its first run.
module pinnfleet
  use iso_c_binding
  implicit none
  interface
    integer(c_int) function pinnfleet_model_parse(text, model) bind(c)
      import
      character(kind=c_char), intent(in) :: text(*)
      type(c_ptr), intent(out) :: model
    end function
    integer(c_int) function pinnfleet_options_create(options) bind(c)
      import
      type(c_ptr), intent(out) :: options
    end function
    integer(c_int) function pinnfleet_options_add(options, name, text) bind(c)
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: name(*), text(*)
    end function
    integer(c_int) function pinnfleet_fleet_create(model, options, fleet) bind(c)
      import
      type(c_ptr), value :: model, options
      type(c_ptr), intent(out) :: fleet
    end function
    integer(c_int) function pinnfleet_fleet_finish(fleet, callbacks) bind(c)
      import
      type(c_ptr), value :: fleet, callbacks
    end function
    integer(c_int) function pinnfleet_fleet_network(fleet, run, network) bind(c)
      import
      type(c_ptr), value :: fleet
      integer(c_int64_t), value :: run
      type(c_ptr), intent(out) :: network
    end function
    integer(c_int) function pinnfleet_network_evaluate(network, times, count, states, rates) bind(c)
      import
      type(c_ptr), value :: network
      real(c_double), intent(in) :: times(*)
      integer(c_size_t), value :: count
      real(c_double), intent(out) :: states(*), rates(*)
    end function
    subroutine pinnfleet_model_free(model) bind(c)
      import
      type(c_ptr), value :: model
    end subroutine
    subroutine pinnfleet_options_free(options) bind(c)
      import
      type(c_ptr), value :: options
    end subroutine
    subroutine pinnfleet_fleet_free(fleet) bind(c)
      import
      type(c_ptr), value :: fleet
    end subroutine
    subroutine pinnfleet_network_free(network) bind(c)
      import
      type(c_ptr), value :: network
    end subroutine
    type(c_ptr) function pinnfleet_last_error() bind(c)
      import
    end function
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface
contains
  subroutine check(status)
    integer(c_int), intent(in) :: status
    character(kind=c_char), pointer :: text(:)
    if (status == 0) return
    call c_f_pointer(pinnfleet_last_error(), text, [strlen(pinnfleet_last_error())])
    print *, text
    error stop
  end subroutine
end module

program decay
  use pinnfleet
  implicit none
  character, parameter :: nul = c_null_char, line = c_new_line
  type(c_ptr) :: model, options, fleet, network
  real(c_double) :: states(1, 2), rates(1, 2)  ! (state, time)

  call check(pinnfleet_model_parse("x'=-2*x" // line // "init x=1" // line // "@ total=2" // nul, model))
  call check(pinnfleet_options_create(options))
  call check(pinnfleet_options_add(options, "steps" // nul, "2000" // nul))
  call check(pinnfleet_options_add(options, "layers" // nul, "2x16" // nul))
  call check(pinnfleet_fleet_create(model, options, fleet))
  call check(pinnfleet_fleet_finish(fleet, c_null_ptr))
  call check(pinnfleet_fleet_network(fleet, 0_c_int64_t, network))
  call check(pinnfleet_network_evaluate(network, [0.5d0, 1d0], 2_c_size_t, states, rates))
  print '(a, f8.6)', 'x(1) = ', states(1, 2)

  call pinnfleet_network_free(network)
  call pinnfleet_fleet_free(fleet)
  call pinnfleet_options_free(options)
  call pinnfleet_model_free(model)
end program
