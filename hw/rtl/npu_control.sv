// SPDX-License-Identifier: MIT
// The life of a job: clear, run, drain the bus, interrupt.
// Between jobs every unit is held in reset, so no job inherits a TLB entry or a queue.
module npu_control
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter int ClearRows = 2048
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic                 start_i,
    input  logic                 clear_i,
    input  logic                 abort_i,
    input  logic [StampBits-1:0] watchdog_i,
    input  logic [StampBits-1:0] cycles_i,
    output logic                 busy_o,
    output logic                 finish_o,
    output fault_e               fault_o,
    output logic [         31:0] fault_address_o,

    input fault_e      page_fault_i,
    input logic [31:0] page_address_i,
    input logic        bad_command_i,
    input logic [31:0] command_address_i,
    input logic        bus_error_i,
    input logic        work_done_i,
    input logic        bus_idle_i,

    output logic        zero_counters_o,
    output logic        clearing_o,
    output logic [11:0] clear_row_o,
    output logic        running_o,  // units may begin work
    output logic        active_o    // running, or draining the bus
);
  typedef enum logic [1:0] {
    Idle,
    Clear,
    Run,
    Drain
  } state_e;

  state_e state_q, state_d;
  fault_e fault;
  logic run_after_clear_q, expired_q, cleared;
  logic [31:0] address_q;

  assign busy_o = state_q != Idle;
  assign finish_o = (state_q == Clear && cleared && !run_after_clear_q) ||
                    (state_q == Drain && bus_idle_i && !bus_error_i);
  assign zero_counters_o = !rst_ni || (state_q == Idle && start_i);
  assign fault_address_o = fault_o inside {FaultCommand, FaultRead, FaultWrite} ? address_q : '0;
  assign cleared = clear_row_o == 12'(ClearRows - 1);

  always_comb begin
    fault = FaultNone;
    if (active_o && bus_error_i) fault = FaultBus;
    else if (running_o && page_fault_i != FaultNone) fault = page_fault_i;
    else if (running_o && bad_command_i) fault = FaultCommand;
    else if (running_o && expired_q) fault = FaultWatchdog;
    else if (abort_i && (running_o || (clearing_o && run_after_clear_q))) fault = FaultAborted;

    state_d = state_q;
    unique case (state_q)
      Idle: state_d = clear_i ? Clear : start_i ? Run : Idle;
      // A clear always completes, so that an abort cannot leave another client's data behind.
      Clear: if (cleared) state_d = run_after_clear_q ? Run : Idle;
      Run: if (work_done_i || fault != FaultNone || fault_o != FaultNone) state_d = Drain;
      Drain: if (bus_idle_i && !bus_error_i) state_d = Idle;
      default: ;
    endcase
    if (!rst_ni) state_d = Idle;
  end

  always_ff @(posedge clk_i) begin
    state_q <= state_d;
    clearing_o <= state_d == Clear;
    running_o <= state_d == Run;
    active_o <= state_d == Run || state_d == Drain;
    expired_q <= running_o && cycles_i >= watchdog_i;
    clear_row_o <= clearing_o ? clear_row_o + 1'b1 : '0;
    if (state_q == Idle) run_after_clear_q <= start_i;

    if (!rst_ni || (state_q == Idle && (start_i || clear_i))) begin
      fault_o <= FaultNone;
    end else if (fault_o == FaultNone) begin
      fault_o <= fault;
    end
    if (fault_o == FaultNone) begin
      address_q <= page_fault_i != FaultNone ? page_address_i : command_address_i;
    end
  end
endmodule
