// What every client's script shares. Each is run as: node SCRIPT HOST PORT
export const host = process.argv[2];
export const port = Number(process.argv[3]);
export const setScript = "return tile38.call('SET', KEYS[1], ARGV[1], 'POINT', 5, 6)";
export const setChan = 'SETCHAN yard WITHIN fleet FENCE DETECT enter BOUNDS 40 40 50 50'.split(' ');
