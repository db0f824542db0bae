// SPDX-License-Identifier: MIT
// The open tools' top, with a processor whose AXI3 ports are this module's, in AXI4's widths.
module npu_zynq7000_bench (
    input wire aclk,
    input wire aresetn,
    output wire irq,
    input wire s_axi_arvalid,
    output wire s_axi_arready,
    input wire [31:0] s_axi_araddr,
    input wire [11:0] s_axi_arid,
    input wire [7:0] s_axi_arlen,
    input wire [2:0] s_axi_arsize,
    input wire [1:0] s_axi_arburst,
    output wire s_axi_rvalid,
    input wire s_axi_rready,
    output wire [31:0] s_axi_rdata,
    output wire [11:0] s_axi_rid,
    output wire [1:0] s_axi_rresp,
    output wire s_axi_rlast,
    input wire s_axi_awvalid,
    output wire s_axi_awready,
    input wire [31:0] s_axi_awaddr,
    input wire [11:0] s_axi_awid,
    input wire [2:0] s_axi_awsize,
    input wire [1:0] s_axi_awburst,
    input wire s_axi_wvalid,
    output wire s_axi_wready,
    input wire [31:0] s_axi_wdata,
    input wire [3:0] s_axi_wstrb,
    input wire s_axi_wlast,
    output wire s_axi_bvalid,
    input wire s_axi_bready,
    output wire [11:0] s_axi_bid,
    output wire [1:0] s_axi_bresp,
    input wire [7:0] s_axi_awlen,
    output wire m_axi_arvalid,
    input wire m_axi_arready,
    output wire [31:0] m_axi_araddr,
    output wire [7:0] m_axi_arlen,
    output wire [2:0] m_axi_arsize,
    output wire [1:0] m_axi_arburst,
    output wire [3:0] m_axi_arcache,
    input wire m_axi_rvalid,
    output wire m_axi_rready,
    input wire [63:0] m_axi_rdata,
    input wire [1:0] m_axi_rresp,
    input wire m_axi_rlast,
    output wire m_axi_awvalid,
    input wire m_axi_awready,
    output wire [31:0] m_axi_awaddr,
    output wire [7:0] m_axi_awlen,
    output wire [2:0] m_axi_awsize,
    output wire [1:0] m_axi_awburst,
    output wire [3:0] m_axi_awcache,
    output wire m_axi_wvalid,
    input wire m_axi_wready,
    output wire [63:0] m_axi_wdata,
    output wire [7:0] m_axi_wstrb,
    output wire m_axi_wlast,
    input wire m_axi_bvalid,
    output wire m_axi_bready,
    input wire [1:0] m_axi_bresp,
    output wire m_axi_arid,
    input wire m_axi_rid,
    output wire m_axi_awid,
    input wire m_axi_bid
);
  assign {m_axi_arid, m_axi_awid} = '0;
  npu_zynq7000 u_top ();
endmodule

module BUFG (
    input  wire I,
    output wire O
);
  assign O = I;
endmodule

module PS7 (
    output wire [3:0] FCLKCLK,
    output wire [3:0] FCLKRESETN,
    input wire [19:0] IRQF2P,
    input wire MAXIGP0ACLK,
    input wire SAXIHP0ACLK,
    output wire MAXIGP0ARVALID,
    input wire MAXIGP0ARREADY,
    output wire [31:0] MAXIGP0ARADDR,
    output wire [11:0] MAXIGP0ARID,
    output wire [3:0] MAXIGP0ARLEN,
    output wire [1:0] MAXIGP0ARSIZE,
    output wire [1:0] MAXIGP0ARBURST,
    input wire MAXIGP0RVALID,
    output wire MAXIGP0RREADY,
    input wire [31:0] MAXIGP0RDATA,
    input wire [11:0] MAXIGP0RID,
    input wire [1:0] MAXIGP0RRESP,
    input wire MAXIGP0RLAST,
    output wire MAXIGP0AWVALID,
    input wire MAXIGP0AWREADY,
    output wire [31:0] MAXIGP0AWADDR,
    output wire [11:0] MAXIGP0AWID,
    output wire [1:0] MAXIGP0AWSIZE,
    output wire [1:0] MAXIGP0AWBURST,
    output wire MAXIGP0WVALID,
    input wire MAXIGP0WREADY,
    output wire [31:0] MAXIGP0WDATA,
    output wire [3:0] MAXIGP0WSTRB,
    output wire MAXIGP0WLAST,
    input wire MAXIGP0BVALID,
    output wire MAXIGP0BREADY,
    input wire [11:0] MAXIGP0BID,
    input wire [1:0] MAXIGP0BRESP,
    input wire SAXIHP0ARVALID,
    output wire SAXIHP0ARREADY,
    input wire [31:0] SAXIHP0ARADDR,
    input wire [3:0] SAXIHP0ARLEN,
    input wire [1:0] SAXIHP0ARSIZE,
    input wire [1:0] SAXIHP0ARBURST,
    input wire [3:0] SAXIHP0ARCACHE,
    output wire SAXIHP0RVALID,
    input wire SAXIHP0RREADY,
    output wire [63:0] SAXIHP0RDATA,
    output wire [1:0] SAXIHP0RRESP,
    output wire SAXIHP0RLAST,
    input wire SAXIHP0AWVALID,
    output wire SAXIHP0AWREADY,
    input wire [31:0] SAXIHP0AWADDR,
    input wire [3:0] SAXIHP0AWLEN,
    input wire [1:0] SAXIHP0AWSIZE,
    input wire [1:0] SAXIHP0AWBURST,
    input wire [3:0] SAXIHP0AWCACHE,
    input wire SAXIHP0WVALID,
    output wire SAXIHP0WREADY,
    input wire [63:0] SAXIHP0WDATA,
    input wire [7:0] SAXIHP0WSTRB,
    input wire SAXIHP0WLAST,
    output wire SAXIHP0BVALID,
    input wire SAXIHP0BREADY,
    output wire [1:0] SAXIHP0BRESP
);
  assign FCLKCLK = {3'd0, npu_zynq7000_bench.aclk};
  assign FCLKRESETN = {3'd0, npu_zynq7000_bench.aresetn};
  assign npu_zynq7000_bench.irq = IRQF2P == 20'd2;
  assign MAXIGP0ARVALID = npu_zynq7000_bench.s_axi_arvalid;
  assign npu_zynq7000_bench.s_axi_arready = MAXIGP0ARREADY;
  assign MAXIGP0ARADDR = npu_zynq7000_bench.s_axi_araddr;
  assign MAXIGP0ARID = npu_zynq7000_bench.s_axi_arid;
  assign MAXIGP0ARLEN = npu_zynq7000_bench.s_axi_arlen[3:0];
  assign MAXIGP0ARSIZE = npu_zynq7000_bench.s_axi_arsize[1:0];
  assign MAXIGP0ARBURST = npu_zynq7000_bench.s_axi_arburst;
  assign npu_zynq7000_bench.s_axi_rvalid = MAXIGP0RVALID;
  assign MAXIGP0RREADY = npu_zynq7000_bench.s_axi_rready;
  assign npu_zynq7000_bench.s_axi_rdata = MAXIGP0RDATA;
  assign npu_zynq7000_bench.s_axi_rid = MAXIGP0RID;
  assign npu_zynq7000_bench.s_axi_rresp = MAXIGP0RRESP;
  assign npu_zynq7000_bench.s_axi_rlast = MAXIGP0RLAST;
  assign MAXIGP0AWVALID = npu_zynq7000_bench.s_axi_awvalid;
  assign npu_zynq7000_bench.s_axi_awready = MAXIGP0AWREADY;
  assign MAXIGP0AWADDR = npu_zynq7000_bench.s_axi_awaddr;
  assign MAXIGP0AWID = npu_zynq7000_bench.s_axi_awid;
  assign MAXIGP0AWSIZE = npu_zynq7000_bench.s_axi_awsize[1:0];
  assign MAXIGP0AWBURST = npu_zynq7000_bench.s_axi_awburst;
  assign MAXIGP0WVALID = npu_zynq7000_bench.s_axi_wvalid;
  assign npu_zynq7000_bench.s_axi_wready = MAXIGP0WREADY;
  assign MAXIGP0WDATA = npu_zynq7000_bench.s_axi_wdata;
  assign MAXIGP0WSTRB = npu_zynq7000_bench.s_axi_wstrb;
  assign MAXIGP0WLAST = npu_zynq7000_bench.s_axi_wlast;
  assign npu_zynq7000_bench.s_axi_bvalid = MAXIGP0BVALID;
  assign MAXIGP0BREADY = npu_zynq7000_bench.s_axi_bready;
  assign npu_zynq7000_bench.s_axi_bid = MAXIGP0BID;
  assign npu_zynq7000_bench.s_axi_bresp = MAXIGP0BRESP;
  assign npu_zynq7000_bench.m_axi_arvalid = SAXIHP0ARVALID;
  assign SAXIHP0ARREADY = npu_zynq7000_bench.m_axi_arready;
  assign npu_zynq7000_bench.m_axi_araddr = SAXIHP0ARADDR;
  assign npu_zynq7000_bench.m_axi_arlen = 8'(SAXIHP0ARLEN);
  assign npu_zynq7000_bench.m_axi_arsize = 3'(SAXIHP0ARSIZE);
  assign npu_zynq7000_bench.m_axi_arburst = SAXIHP0ARBURST;
  assign npu_zynq7000_bench.m_axi_arcache = SAXIHP0ARCACHE;
  assign SAXIHP0RVALID = npu_zynq7000_bench.m_axi_rvalid;
  assign npu_zynq7000_bench.m_axi_rready = SAXIHP0RREADY;
  assign SAXIHP0RDATA = npu_zynq7000_bench.m_axi_rdata;
  assign SAXIHP0RRESP = npu_zynq7000_bench.m_axi_rresp;
  assign SAXIHP0RLAST = npu_zynq7000_bench.m_axi_rlast;
  assign npu_zynq7000_bench.m_axi_awvalid = SAXIHP0AWVALID;
  assign SAXIHP0AWREADY = npu_zynq7000_bench.m_axi_awready;
  assign npu_zynq7000_bench.m_axi_awaddr = SAXIHP0AWADDR;
  assign npu_zynq7000_bench.m_axi_awlen = 8'(SAXIHP0AWLEN);
  assign npu_zynq7000_bench.m_axi_awsize = 3'(SAXIHP0AWSIZE);
  assign npu_zynq7000_bench.m_axi_awburst = SAXIHP0AWBURST;
  assign npu_zynq7000_bench.m_axi_awcache = SAXIHP0AWCACHE;
  assign npu_zynq7000_bench.m_axi_wvalid = SAXIHP0WVALID;
  assign SAXIHP0WREADY = npu_zynq7000_bench.m_axi_wready;
  assign npu_zynq7000_bench.m_axi_wdata = SAXIHP0WDATA;
  assign npu_zynq7000_bench.m_axi_wstrb = SAXIHP0WSTRB;
  assign npu_zynq7000_bench.m_axi_wlast = SAXIHP0WLAST;
  assign SAXIHP0BVALID = npu_zynq7000_bench.m_axi_bvalid;
  assign npu_zynq7000_bench.m_axi_bready = SAXIHP0BREADY;
  assign SAXIHP0BRESP = npu_zynq7000_bench.m_axi_bresp;
endmodule
