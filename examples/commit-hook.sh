# Reads a commit message. What it prints is the feedback, and exit 0 passes.
message=$(cat)
length=$(printf %s "$message" | wc -c)
if [ "$length" -gt 50 ]; then
  echo "It has $length characters; the limit is 50. Make it much shorter."
  exit 1
fi
case $message in
  *.) echo "Leave out the full stop at the end." && exit 1 ;;
esac
