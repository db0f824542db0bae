// SPDX-License-Identifier: MIT
// The AXI4-Lite port and the registers behind it.
module npu_registers
  import npu_spec_pkg::*;
  import npu_pkg::*;
#(
    parameter array_word_t  ArrayWord  = '0,
    parameter memory_word_t MemoryWord = '0
) (
    input logic clk_i,
    input logic rst_ni,

    input  logic        awvalid_i,
    output logic        awready_o,
    input  logic [11:0] awaddr_i,
    input  logic        wvalid_i,
    output logic        wready_o,
    input  logic [31:0] wdata_i,
    input  logic [ 3:0] wstrb_i,
    output logic        bvalid_o,
    input  logic        bready_i,
    output logic [ 1:0] bresp_o,
    input  logic        arvalid_i,
    output logic        arready_o,
    input  logic [11:0] araddr_i,
    output logic        rvalid_o,
    input  logic        rready_i,
    output logic [31:0] rdata_o,
    output logic [ 1:0] rresp_o,
    output logic        irq_o,

    output logic                 start_o,
    output logic                 clear_o,
    output logic                 abort_o,
    output logic [StampBits-1:0] watchdog_o,
    output frame_t               page_table_o,
    output logic [31:0]          command_address_o,
    output logic [31:0]          command_size_o,
    input  logic [3:0]           region_i,
    output logic [31:0]          region_base_o,
    input  logic                 busy_i,
    input  logic                 finish_i,
    input  fault_e               fault_i,
    input  logic [31:0]          fault_address_i,
    input  logic [15:0][31:0]    counters_i
);
  localparam logic [1:0] RespOkay = 2'b00, RespSlaveError = 2'b10;

  logic [31:0] regions[RegionCount];
  logic [1:0] irq_status_q, irq_enable_q;
  logic [11:0] write_address_q, read_address_q;
  logic [31:0] write_data_q;
  logic awake_q, whole_word_q, refused_q, reading_q, write, set_up;

  // Registers are written as whole words. Anything narrower is refused, but a width converter may
  // send a beat with no strobes at all, which does nothing.
  assign write = !awready_o && !wready_o && !bvalid_o && whole_word_q;
  assign set_up = write && !busy_i;
  assign bresp_o = refused_q ? RespSlaveError : RespOkay;
  assign rresp_o = RespOkay;

  always_ff @(posedge clk_i) begin
    if (awready_o) write_address_q <= awaddr_i;
    if (wready_o) {write_data_q, whole_word_q} <= {wdata_i, &wstrb_i};
    if (wready_o) refused_q <= wstrb_i != '0 && wstrb_i != '1;
    if (arready_o) read_address_q <= araddr_i;

    if (!awake_q || (bvalid_o && bready_i)) begin
      {awready_o, wready_o, bvalid_o} <= 3'b110;
    end else begin
      if (awvalid_i) awready_o <= 1'b0;
      if (wvalid_i) wready_o <= 1'b0;
      bvalid_o <= !awready_o && !wready_o;
    end
    awake_q <= 1'b1;
    arready_o <= arready_o ? !arvalid_i : !reading_q && (!rvalid_o || rready_i);
    reading_q <= arvalid_i && arready_o;
    rvalid_o <= reading_q || (rvalid_o && !rready_i);

    // The bus may leave reset first. An access must then wait, or it would never be answered.
    if (!rst_ni) begin
      {awake_q, awready_o, wready_o, bvalid_o, whole_word_q, arready_o, reading_q, rvalid_o} <= '0;
    end
  end

  /* verilator lint_off UNUSEDSIGNAL */
  control_word_t control;
  irq_status_word_t raised;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [1:0] acknowledged;

  assign control = write && write_address_q == 12'(RegControl) ? write_data_q : '0;
  assign raised = '{
          done: finish_i && fault_i == FaultNone,
          fault: finish_i && fault_i != FaultNone,
          default: '0
      };
  assign acknowledged = write && write_address_q == 12'(RegIrqStatus) ? write_data_q[1:0] : '0;
  assign irq_o = |(irq_status_q & irq_enable_q);
  assign region_base_o = regions[region_i];

  always_ff @(posedge clk_i) begin
    if (set_up && write_address_q[11:6] == 6'(RegRegion[7:6])) begin
      regions[write_address_q[5:2]] <= write_data_q;
    end
  end

  always_ff @(posedge clk_i) begin
    {start_o, clear_o, abort_o} <= rst_ni ? {control.start, control.clear, control.abort} : '0;
    if (!rst_ni) begin
      irq_status_q <= '0;
      irq_enable_q <= '0;
      watchdog_o <= StampBits'(WatchdogMax);
      page_table_o <= '0;
      command_address_o <= '0;
      command_size_o <= '0;
    end else begin
      irq_status_q <= irq_status_q & ~acknowledged | raised[1:0];
      if (write && write_address_q == 12'(RegIrqEnable)) irq_enable_q <= write_data_q[1:0];
      if (set_up) begin
        unique case (write_address_q)
          12'(RegWatchdog):
          watchdog_o <= StampBits'(write_data_q > WatchdogMax ? WatchdogMax : write_data_q);
          12'(RegPageTable): page_table_o <= frame_t'(write_data_q);
          12'(RegCommandAddress): command_address_o <= write_data_q & ~32'd31;
          12'(RegCommandSize): command_size_o <= write_data_q & ~32'd31;
          default: ;
        endcase
      end
    end
  end

  localparam version_word_t VersionWord = '{
      command: 16'(CommandVersion),
      driver: 16'(InterfaceVersion)
  };

  always_ff @(posedge clk_i) begin
    if (reading_q) begin
      unique case (read_address_q & ~12'd3)
        12'(RegId): rdata_o <= IdMagic;
        12'(RegVersion): rdata_o <= VersionWord;
        12'(RegArray): rdata_o <= ArrayWord;
        12'(RegMemory): rdata_o <= MemoryWord;
        12'(RegState): rdata_o <= 32'(busy_i);
        12'(RegIrqStatus): rdata_o <= 32'(irq_status_q);
        12'(RegIrqEnable): rdata_o <= 32'(irq_enable_q);
        12'(RegFaultCause): rdata_o <= 32'(fault_i);
        12'(RegFaultAddress): rdata_o <= fault_address_i;
        12'(RegWatchdog): rdata_o <= 32'(watchdog_o);
        12'(RegPageTable): rdata_o <= 32'(page_table_o);
        12'(RegCommandAddress): rdata_o <= command_address_o;
        12'(RegCommandSize): rdata_o <= command_size_o;
        default: begin
          unique case (read_address_q[11:6])
            6'(RegRegion[7:6]): rdata_o <= regions[read_address_q[5:2]];
            6'(RegCounter[7:6]): rdata_o <= counters_i[read_address_q[5:2]];
            default: rdata_o <= '0;
          endcase
        end
      endcase
    end
  end
endmodule
